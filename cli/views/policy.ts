import type { PolicyChange } from '../../lib/api/objects.ts';
import type { Explanation, Policy, ToolRule } from '../../lib/api/oversight.ts';
import { inertLine } from '../../lib/inert.ts';
import { VERDICTS, type Verdict } from '../../lib/policy.ts';
import { type Cell, columns, commandList } from './table.ts';
import { bold, dim, green, quote, red, type Style, terminalWidth, yellow } from './text.ts';

const VERDICT_STYLES: Record<Verdict, Style> = { auto: green, ask: yellow, forbid: red };
const verdictCell = (verdict: Verdict): Cell => [verdict, VERDICT_STYLES[verdict]];

const SOURCES: Record<Policy['mode']['source'], string> = {
  default: 'default',
  workflow: 'from the workflow',
  config: 'from config.json',
  task: 'from the task',
  limit: 'fixed: no setting loosens it',
  untrusted_input: 'the task has untrusted input',
};

function originOf({ source, task }: ToolRule): string {
  if (source === 'task') return `from an answer, for task ${task}`;
  return source === 'repository' ? 'from an answer, for the repository' : SOURCES[source];
}

export function describeChange({ repository, key, from, to }: PolicyChange): string {
  const where = repository === null ? '' : `${repository}: `;
  return inertLine(`${where}${key} from ${from ?? '(not set)'} to ${to ?? '(not set)'}`);
}

export const describeChanges = (changes: PolicyChange[]) => changes.map((change) => `  ${describeChange(change)}`);

export function describePolicy(policy: Policy): string[] {
  const { repository, task, workflow, integration_branch, mode, actions, rules, pending } = policy;
  const section = (heading: string, lines: string[]) => (lines.length > 0 ? ['', bold(heading), ...lines] : []);
  const settings: Cell[][] = [
    [['Workflow', dim], workflow.value, [SOURCES[workflow.source], dim]],
    [['Mode', dim], mode.value, [SOURCES[mode.source], dim]],
  ];
  if (integration_branch !== null) settings.push([['Integration branch', dim], integration_branch]);
  const rows = actions.map(({ action, verdict, source }): Cell[] => [
    action,
    verdictCell(verdict),
    [SOURCES[source], dim],
  ]);
  const confirm = pending.length > 0 ? commandList([['whr policy confirm', 'put them in force']]) : [];
  return [
    bold(inertLine(task === null ? repository : `Task ${task} in ${repository}`)),
    ...columns(settings, { indent: 2 }),
    ...section('Actions', columns(rows, { indent: 2 })),
    ...section('Default tool rules', describeDefaults(rules.filter(({ source }) => source === 'default'))),
    ...section('Your tool rules', describeRules(rules.filter(({ source }) => source !== 'default'))),
    ...section('Pending changes, not in force', [...describeChanges(pending), ...confirm]),
  ];
}

function describeRules(rules: ToolRule[]): string[] {
  const rows = rules.map((rule): Cell[] => [
    [rule.id ?? '-', yellow],
    verdictCell(rule.verdict),
    rule.on,
    rule.pattern,
    [originOf(rule), dim],
  ]);
  const revoke = rules.some(({ id }) => id !== null) ? commandList([['whr policy revoke <id>', 'take one back']]) : [];
  return [...columns(rows, { indent: 2 }), ...revoke];
}

/** There are many, so those with the same effect share a paragraph. */
function describeDefaults(rules: ToolRule[]): string[] {
  const paragraphs = VERDICTS.flatMap((verdict) =>
    (['command', 'path'] as const).flatMap((on) => {
      const patterns = rules.filter((rule) => rule.verdict === verdict && rule.on === on).map((rule) => rule.pattern);
      if (patterns.length === 0) return [];
      return [`  ${VERDICT_STYLES[verdict](verdict)} ${on}s`, ...flow(on === 'command' ? fold(patterns) : patterns)];
    }),
  );
  if (paragraphs.length === 0) return [];
  return [...paragraphs, ...commandList([['whr policy explain -- <line>', 'some arguments are asked about even so']])];
}

/** Commands that differ only in their last word become one, as `git {add,commit} *`. */
function fold(patterns: string[]): string[] {
  const groups = new Map<string, { start: string; words: string[]; end: string }>();
  for (const pattern of patterns) {
    const [, start = '', word = pattern, end = ''] = /^(.*?)(\S+)( \*)?$/s.exec(pattern) ?? [];
    const group = groups.get(`${start}\0${end}`) ?? { start, words: [], end };
    groups.set(`${start}\0${end}`, group);
    group.words.push(word);
  }
  return [...groups.values()].map(
    ({ start, words, end }) => `${start}${words.length > 1 ? `{${words.join(',')}}` : words[0]}${end}`,
  );
}

/** A list with semicolons, broken after one of those or after a comma. */
function flow(items: string[]): string[] {
  const width = Math.min(terminalWidth(), 120);
  const lines: string[] = [];
  for (const piece of inertLine(items.join('; ')).split(/(?<=[,;])/)) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + piece.length <= width) lines[lines.length - 1] = last + piece;
    else lines.push(`    ${piece.trimStart()}`);
  }
  return lines;
}

export function describeExplanation({ verdict, reason, mode, parts }: Explanation): string[] {
  return [
    `${bold(VERDICT_STYLES[verdict](verdict))} in ${mode} mode: ${inertLine(reason)}`,
    ...parts.flatMap((part) => [
      '',
      ...quote(part.text),
      `  ${VERDICT_STYLES[part.verdict](part.verdict)}: ${inertLine(part.reason)}`,
      ...(part.rule?.id ? commandList([[`whr policy revoke ${part.rule.id}`, 'take that rule back']]) : []),
    ]),
  ];
}
