import { INSIDE } from '../../runtimes/runtime.ts';
import { as, type FileArgument, possiblePaths, textOf } from './arguments.ts';
import { literal, type Word } from './word.ts';
import { nameOf, upToSubcommand } from './wrappers.ts';

/** Files that a command reaches without naming their path, which deny rules must meet too. */

/** `HEAD:file` and `:0:file` name a file from the top of the clone, and `HEAD:./file` from the present folder. */
export const inTrees = (paths: Word[]): FileArgument[] =>
  paths.flatMap((word) => {
    const [, path] = /:(?:\d:)?(.+)$/s.exec(textOf(word)) ?? [];
    return path ? as('mention', [literal(path), literal(`${INSIDE.clone}/${path}`)]) : [];
  });

export function isGitGrep([program, ...args]: Word[]): boolean {
  return nameOf(program) === 'git' && upToSubcommand(args).some(({ value }) => value === 'grep');
}

/** The folders that a search or a copy may enter when its options are not known, for deny rules. */
export function enteredFolders(command: Word[]): FileArgument[] {
  const name = nameOf(command[0]);
  const args = command.slice(1);
  const has = (pattern: RegExp) => args.some((word) => pattern.test(textOf(word)));
  const entering = (...more: string[]) => as('mention', [...possiblePaths(args), ...more.map(literal)], true);
  if (isGitGrep(command)) {
    // Before `--` a word may be a revision, and git expands `:/` and `'*.env'` by itself.
    const dashes = args.findIndex(({ value }) => value === '--');
    const paths = dashes < 0 ? [] : args.slice(dashes + 1);
    const isPlain = !has(/^:/) && paths.every((word) => /^[\w./-]+$/.test(textOf(word)));
    if (!isPlain) return entering(INSIDE.clone);
    // With no pattern before it, `--` is followed by the pattern.
    const [option = '', pattern = ''] = args.slice(Math.max(dashes - 2, 0), dashes).map(textOf);
    const hasPattern = /^(?!grep$)[^-]/.test(pattern) && !/^(-\w*[ABCmf]$|--)/.test(option);
    return paths.length > 0 && hasPattern ? as('mention', paths, true) : entering('.');
  }
  if (/^(rg|ag|ack|rgrep)$/.test(name)) return entering('.');
  if (/^[ef]?grep$/.test(name)) return has(/^(-\w*[rRd]|--(rec|der|dir))/) ? entering('.') : [];
  return /^(cp|mv|diff|tar|zip|rsync|scp)$/.test(name) ? entering() : [];
}
