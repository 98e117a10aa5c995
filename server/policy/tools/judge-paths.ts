import { posix } from 'node:path';
import { INSIDE } from '../../runtimes/runtime.ts';
import type { FileArgument } from './arguments.ts';
import { acceptsEdits, defaultRule, type Finding, type Rulebook, shorten } from './finding.ts';
import type { Locate, Located } from './locate.ts';
import { covers, isInArea, mayLieIn, pathRule, READ_AREA, STREAMS } from './path-rules.ts';
import { within } from './steps.ts';
import { escapeGlob } from './word.ts';

const MAX_PATHS = 1000;

/** A path that a call names, from each folder that it may be relative to. */
export interface PathUse extends FileArgument {
  folders: string[];
  /** Set if it is a part of its own, such as a redirection. Otherwise only an objection is reported. */
  text?: string;
}

export async function judgePaths(uses: PathUse[], book: Rulebook, locate: Locate): Promise<Finding[]> {
  const hasDenials = book.rules.some(({ on, verdict }) => on === 'path' && verdict === 'forbid');
  const findings: Finding[] = [];
  const queries = uses.flatMap((use) => {
    const { value, glob, text } = use.word;
    if (use.access === 'mention' && !hasDenials && !glob) return [];
    if (value !== undefined && STREAMS.includes(value)) return [];
    if (value === undefined || value.includes('\0') || (use.word.hasStatus && use.text)) {
      const reason = `It cannot be told which file this is${hasDenials ? ', and some are denied' : ''}`;
      findings.push({ text, verdict: 'ask', reason, insists: hasDenials });
      return [];
    }
    const folders = value.startsWith('/') ? ['/'] : use.folders;
    return folders.map((folder) => ({
      use,
      path: within(folder, value),
      glob: glob && within(escapeGlob(folder), glob),
    }));
  });
  if (queries.length === 0) return findings;
  const text = queries[0]?.use.word.text ?? '';
  if (queries.length > MAX_PATHS)
    return [{ text, verdict: 'ask', reason: `It names more than ${MAX_PATHS} paths`, insists: hasDenials }];

  const located = await locate(queries);
  if (!located) {
    const reason = 'The sandbox did not say where the paths lead, or a pattern matches too many files';
    return [{ text, verdict: 'forbid', reason }];
  }
  for (const [at, { use }] of queries.entries()) {
    const all = (located[at] ?? []).map((found) => judgePath(use, found, book));
    const objections = all.filter(({ verdict }) => verdict !== 'auto');
    findings.push(...(objections.length > 0 || use.text === undefined ? objections : all.slice(0, 1)));
  }
  return findings;
}

function judgePath(use: PathUse, { name, target, isFolder }: Located, { rules, mode }: Rulebook): Finding {
  const { access, word, recursive, text = word.text } = use;
  const ofPaths = rules.filter(({ on }) => on === 'path');
  const denials = ofPaths.filter(({ verdict }) => verdict === 'forbid');
  const where = shorten(name === target ? name : `${name}, which leads to ${target},`);

  const denial = denials.find(({ pattern }) => covers(pattern, name) || covers(pattern, target));
  if (denial) return { text, verdict: 'forbid', reason: `${where} is denied by "${denial.pattern}"`, rule: denial };
  const below = denials.find(
    ({ pattern }) => recursive && isFolder && [name, target].some((path) => mayLieIn(pattern, path)),
  );
  if (below)
    return {
      text,
      verdict: 'ask',
      reason: `${where} may hold files that "${below.pattern}" denies`,
      rule: below,
      insists: true,
    };
  if (word.glob && posix.basename(name).startsWith('-') && !word.glob.includes('/'))
    return { text, verdict: 'ask', reason: `It matches ${where} which a program would take for an option` };
  if (access === 'mention') return { text, verdict: 'auto', reason: 'No rule denies it' };

  const offer = pathRule(access, target);
  const rule = ofPaths.find(({ verdict, pattern }) => verdict === 'auto' && pattern === offer);
  if (rule) return { text, verdict: 'auto', reason: `The rule "${offer}" allows it`, rule };
  const verb = access === 'read' ? 'read' : 'write';
  if (!isInArea(access, name) || !isInArea(access, target))
    return { text, verdict: 'ask', reason: `${where} is not where tools ${verb} unasked`, offer };
  if (access === 'write' && recursive && target === INSIDE.clone)
    return { text, verdict: 'ask', reason: `${where} holds git's own files`, offer };
  if (access === 'write' && !acceptsEdits(mode))
    return { text, verdict: 'ask', reason: `Writing ${where} is asked in ${mode} mode`, offer };
  const area = READ_AREA.find((folder) => target.startsWith(folder));
  return {
    text,
    verdict: 'auto',
    reason: `Tools may ${verb} there`,
    rule: defaultRule('path', pathRule(access, `${area}/**`)),
  };
}
