import { INSIDE } from '../../runtimes/runtime.ts';
import { possiblePaths } from './arguments.ts';
import { allows, catches, ruleFor } from './command-rules.ts';
import { findDefault } from './defaults.ts';
import { acceptsEdits, defaultRule, type Finding, type Rulebook } from './finding.ts';
import { judgePaths, type PathUse } from './judge-paths.ts';
import type { Locate } from './locate.ts';
import { type Step, toSteps, within } from './steps.ts';
import { type Doubt, MAX_LINE_BYTES, type Tokenize } from './tokens.ts';
import type { Word } from './word.ts';
import { innerCommands, isDownloader, isInterpreter, runsOthers, unwrap, whyNotUnderstood } from './wrappers.ts';

/** How many lines inside a line's arguments, as in `sh -c`, are searched for denied commands. */
const MAX_INNER_LINES = 32;
const MAX_COMMANDS = 256;

const textOf = (words: Word[]) => words.map(({ text }) => text).join(' ');

/** Judges a shell line that starts in the clone, part by part. */
export async function judgeLine(line: string, book: Rulebook, tokenize: Tokenize, locate: Locate): Promise<Finding[]> {
  const findings: Finding[] = [];
  const uses: PathUse[] = [];
  const doubts: Doubt[] = [];
  const lines = [{ text: line, folders: [INSIDE.clone as string] }];
  let commands = 0;
  let characters = 0;

  for (const [index, { text, folders }] of lines.entries()) {
    characters += text.length;
    if (index > MAX_INNER_LINES || (index > 0 && characters > 2 * MAX_LINE_BYTES)) {
      doubts.push({ text, why: 'It holds too many lines inside its arguments', hides: true });
      break;
    }
    const tokenized = tokenize(text);
    const grouped = toSteps(tokenized.tokens, folders);
    commands += grouped.steps.length;
    if (commands > MAX_COMMANDS) {
      doubts.push({ text, why: `It holds more than ${MAX_COMMANDS} commands`, hides: true });
      break;
    }
    // An argument need not be a line at all, so it is only searched for what the rules object to.
    const isOuter = index === 0;
    if (isOuter) doubts.push(...tokenized.doubts, ...grouped.doubts);
    if (isOuter) findings.push(...downloadsRun(grouped.steps));
    else if (tokenized.doubts.some(({ hides }) => hides)) findings.push(...hidden(text, book));

    for (const step of grouped.steps) {
      const { words, folders } = step;
      for (const { target: word, access, text } of step.redirects)
        uses.push(isOuter ? { word, access, text, folders } : { word, access: 'mention', folders });
      if (words.length === 0) continue;
      const inner = innerCommands(words);
      for (const text of new Set(inner.lines)) lines.push({ text, folders });
      if (inner.hides) findings.push(...hidden(textOf(words), book));
      const objections = objectionsTo(textOf(words), inner.commands, book);
      const { finding, files } = judgeCommand(step, book);
      findings.push(...(objections.length > 0 || !isOuter ? objections : [finding]));
      uses.push(...(isOuter ? files : files.map((file) => ({ ...file, access: 'mention' as const }))));
    }
  }
  const doubt = doubts.find(({ hides }) => hides) ?? doubts[0];
  if (doubt)
    findings.unshift({ text: doubt.text, verdict: 'ask', reason: `${doubt.why}, so the line is not understood` });
  if (doubt?.hides) findings.push(...hidden(doubt.text, book, true));
  return [...findings, ...(await judgePaths(uses, book, locate))];
}

/** What cannot be read may be something denied, so where there are deny rules no mode lets it pass unasked. */
function hidden(text: string, { rules, commit }: Rulebook, hidesPaths = false): Finding[] {
  const hasDenials = rules.some(({ on, verdict }) => verdict === 'forbid' && (hidesPaths || on === 'command'));
  const reason = 'It cannot be told what this runs, and there are deny rules';
  return hasDenials || commit === 'forbid' ? [{ text, verdict: 'ask', reason, insists: true }] : [];
}

function downloadsRun(steps: Step[]): Finding[] {
  const download = steps.findIndex(({ words }) => words.some(isDownloader));
  const runs = ({ words }: Step) =>
    innerCommands(words).commands.some(([program]) => program && isInterpreter(program));
  const shell = download < 0 ? undefined : steps.slice(download + 1).find(runs);
  return shell ? [{ text: textOf(shell.words), verdict: 'ask', reason: 'It may run what the line downloads' }] : [];
}

/** What ask and deny rules, and the action table, say to any command that this one may run. */
function objectionsTo(text: string, commands: Word[][], { rules, commit }: Rulebook): Finding[] {
  const checks = [
    ...rules
      .filter(({ on }) => on === 'command')
      .map((rule) => ({ pattern: rule.pattern, verdict: rule.verdict, rule, name: `The rule "${rule.pattern}"` })),
    { pattern: 'git commit *', verdict: commit, rule: undefined, name: 'The action "commit"' },
  ];
  return checks.flatMap(({ pattern, verdict, rule, name }): Finding[] => {
    const match = verdict === 'auto' ? undefined : catches(pattern, commands);
    if (match === 'yes')
      return [
        { text, verdict, reason: `${name} ${verdict === 'ask' ? 'asks about' : 'denies'} it`, rule, insists: true },
      ];
    if (!match) return [];
    return [{ text, verdict: 'ask', reason: `${name} may match it once it is expanded`, rule, insists: true }];
  });
}

/** What allows the command, if anything does, and the files to check. */
function judgeCommand(
  { words: written, folders }: Step,
  { rules, mode }: Rulebook,
): { finding: Finding; files: PathUse[] } {
  const text = textOf(written);
  const words = unwrap(written);
  const known = findDefault(words);
  const entered = known?.folder?.value;
  const from = entered === undefined ? folders : folders.map((folder) => within(folder, entered));
  const files: PathUse[] = known
    ? known.files.map((file) => ({ ...file, folders: from }))
    : possiblePaths(words.slice(1)).map((word) => ({ word, access: 'mention', folders }));
  if (known?.folder) files.push({ word: known.folder, access: known.rule.changes ? 'use' : 'read', folders });
  // Build tools and git act on the folder that they run in.
  else if (known?.rule.changes && folders.some((folder) => folder !== INSIDE.clone))
    files.push({ word: { text, value: '.' }, access: 'use', folders });
  const mentions = files.map((file) => ({ ...file, access: 'mention' as const }));
  const asked = (reason: string, offer?: string) => ({
    finding: { text, verdict: 'ask', reason, offer } as const,
    files: mentions,
  });

  const why = whyNotUnderstood(words, written);
  if (why) return asked(`${why}, so the line is not understood`);
  if (words.length === 0) return { finding: { text, verdict: 'auto', reason: 'It is a harmless setting' }, files };
  const rule = rules.find(
    ({ on, verdict, pattern }) => on === 'command' && verdict === 'auto' && allows(pattern, words),
  );
  if (rule)
    return {
      finding: { text, verdict: 'auto', reason: `The rule "${rule.pattern}" allows it`, rule },
      files: mentions,
    };
  if (!known) {
    const reason = runsOthers(words)
      ? 'It can run another program, and no rule allows these very words'
      : 'No rule allows it';
    return asked(reason, ruleFor(words));
  }
  if (known.rule.changes && !acceptsEdits(mode))
    return asked(`It can change files, which is asked in ${mode} mode`, ruleFor(words));
  const { pattern } = known.rule;
  const reason = `The default rule "${pattern}" allows it`;
  return { finding: { text, verdict: 'auto', reason, rule: defaultRule('command', pattern) }, files };
}
