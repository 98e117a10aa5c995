import { literal, type Word } from './word.ts';
import { nameOf } from './wrappers.ts';

/** Other spellings of one command, which an ask or deny rule also catches. */

const SUBCOMMANDS = new Map([
  [
    'npm',
    [
      'install i add in ins inst insta instal isnt isnta isntal isntall',
      'ci clean-install ic install-clean isntall-clean',
      'uninstall remove rm r un unlink',
      'test t tst',
      'run run-script rum urn',
      'ls list',
      'explain why',
      'exec x',
    ],
  ],
  ['pnpm', ['install i', 'remove rm uninstall un', 'test t tst', 'run run-script', 'list ls']],
  ['cargo', ['build b', 'check c', 'test t', 'run r', 'doc d', 'remove rm']],
]);

export const programOf = (word: Word | undefined) => nameOf(word).replace(/^(python|pip)3[\d.]*$/, '$1');

export function isSameSubcommand(program: string, a: string, b: string): boolean {
  const groups = (SUBCOMMANDS.get(program) ?? []).map((group) => group.split(' '));
  return a === b || groups.some((names) => names.includes(a) && names.includes(b));
}

/** A rule's operands, and the same with or without `run` where a script can be called either way. */
export function spellings(program: string, operands: Word[]): Word[][] {
  const [first, ...rest] = operands;
  if (first?.value === 't' && /^p?npm$/.test(program)) return spellings(program, [literal('test'), ...rest]);
  const hasRun = first?.value === 'run';
  const script = operands[hasRun ? 1 : 0]?.value;
  const isEither = program === 'npm' ? /^(test|start)$/.test(script ?? '') : /^(pnpm|yarn)$/.test(program) && script;
  return isEither ? [operands, hasRun ? operands.slice(1) : [literal('run'), ...operands]] : [operands];
}

/** Yarn installs when it is given no subcommand, and a toolchain before cargo's is no operand. */
export function argumentsOf([program, ...args]: Word[]): Word[] {
  const name = nameOf(program);
  if (name === 'cargo' && args[0]?.value?.startsWith('+')) return args.slice(1);
  const isOptionOrFolder = ({ value = '' }: Word, at: number) =>
    /^-(?!v$|-version$)/.test(value) || args[at - 1]?.value === '--cwd';
  return name === 'yarn' && args.every(isOptionOrFolder) ? [literal('install'), ...args] : args;
}
