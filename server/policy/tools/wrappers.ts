import { posix } from 'node:path';
import { countsCores, type Word } from './word.ts';

/** Which commands run other commands, or change what later ones mean. */

const list = (names: string) => new Set(names.trim().split(/\s+/));

/** How far into a wrapper's arguments a command is looked for. */
const MAX_WRAPPER_WORDS = 64;

const SHELLS = list('sh bash dash zsh ksh fish ash');
const INTERPRETERS = /^(python[\d.]*|node|perl|ruby|php|deno|bun|source|\.)$/;
const RUNNERS = list(`env time timeout nice nohup xargs sudo doas su setsid stdbuf ionice taskset chrt flock watch
  script strace ltrace chroot unshare parallel busybox command builtin exec eval trap coproc`);
/** They run a program too, but one that the rules name as part of the command, as in `npx tsc *`. */
const LAUNCHERS =
  /^((npx|pnpx|bunx|uvx) .*|(npm|pnpm|yarn|bun) (exec?|dlx|x)|(uv|poetry|pipx) (run|tool)|bundle exec|python[\d.]* -[a-zA-Z]*m)$/s;
const CHANGES_THE_SHELL = list(`eval exec source . alias unalias trap set shopt pushd popd export declare typeset local
  readonly unset read readarray mapfile getopts let hash enable command builtin bind fc history compgen complete wait
  jobs coproc function select if then else elif fi for while until do done case esac in { } ! [[ ]]`);

const HARMLESS_VARIABLES = list(`CI NODE_ENV DEBUG TZ LANG LC_ALL TERM NO_COLOR FORCE_COLOR COLUMNS PORT LOG_LEVEL
  RUST_BACKTRACE RUST_LOG CARGO_TERM_COLOR CGO_ENABLED GOOS GOARCH PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE
  PYTHONHASHSEED`);
const HARMLESS_ASSIGNMENTS =
  /^((GIT_EDITOR|GIT_SEQUENCE_EDITOR)=(true|:)|(GIT_)?PAGER=cat|PYTHONPATH=(\.|(\.\/)?\w[\w/-]*)|NODE_OPTIONS=--max-old-space-size=\d+)$/;
const DANGEROUS_VARIABLES =
  /PATH$|^(LD_|DYLD_|BASH|GIT_|npm_config_|PYTHON|PERL|RUBY|NODE_)|^(ENV|IFS|HOME|SHELL(OPTS)?|PS\d|(OLD)?PWD|PROMPT_COMMAND|GLOBIGNORE|POSIXLY_CORRECT|PAGER|EDITOR|VISUAL|MAKEFLAGS|GOFLAGS|RANDOM|SRANDOM|OPTIND|HISTCMD)$/i;

export const assignedName = ({ text }: Word) => /^([A-Za-z_]\w*)(\[.*\])?\+?=/s.exec(text)?.[1];

const isHarmless = (word: Word) =>
  /^\w+=/.test(word.text) &&
  !word.glob &&
  (HARMLESS_VARIABLES.has(assignedName(word) ?? '') || HARMLESS_ASSIGNMENTS.test(word.value ?? ''));

export const nameOf = (word: Word | undefined) => posix.basename(word?.value ?? '');
const valuesOf = (words: Word[]) => words.map(({ value }) => value ?? '');

const isOption = (word: Word | undefined) => word?.value?.startsWith('-') === true;

/** The arguments up to the last that can be the subcommand: any word after an option may be that option's value. */
export function upToSubcommand(args: Word[]): Word[] {
  const last = args.findIndex((word, at) => !isOption(word) && !isOption(args[at - 1]));
  return last < 0 ? args : args.slice(0, last + 1);
}

const onlyLooksUp = ([program, option]: Word[]) => program?.value === 'command' && option?.value === '-v';

export const isShell = (word: Word | undefined) => SHELLS.has(nameOf(word));
export const isInterpreter = (word: Word) => isShell(word) || INTERPRETERS.test(nameOf(word));
export const isDownloader = (word: Word) => /^(curl|wget|fetch|aria2c|https?|nc)$/.test(nameOf(word));

/** Takes off what changes nothing that matters: harmless assignments, and the plain forms of `time`, `env` and `timeout`. */
export function unwrap(words: Word[]): Word[] {
  const [first, second, third] = words;
  let rest = first?.text === 'time' && second && !second.value?.startsWith('-') ? words.slice(1) : words;
  if (first?.text === 'export' && second && words.slice(1).every(isHarmless)) return [];
  if (first?.text === 'set' && !third && /^-[eux]+$/.test(second?.text ?? '')) return [];
  if (/^set -[eux]*o pipefail$/.test(words.map(({ text }) => text).join(' '))) return [];
  for (let mayAssign = true; rest[0]; ) {
    const [{ text }, next, after] = rest as [Word, ...Word[]];
    if (mayAssign && isHarmless(rest[0])) rest = rest.slice(1);
    else if (text === 'env' && next && !next.value?.startsWith('-')) [rest, mayAssign] = [rest.slice(1), true];
    else if (text === 'timeout' && /^\d+[smh]?$/.test(next?.text ?? '') && after && !assignedName(after))
      [rest, mayAssign] = [rest.slice(2), false];
    else break;
  }
  // With no command, `env` prints the environment.
  return rest.length === 0 && words.some(({ text }) => text === 'env') ? words : rest;
}

export function withoutAssignments(words: Word[]): Word[] {
  const start = words.findIndex((word) => !assignedName(word));
  return start < 0 ? [] : words.slice(start);
}

/** Why no rule can vouch for this command, if none can. `words` is what `unwrap` left of `written`. */
export function whyNotUnderstood(words: Word[], written: Word[]): string | undefined {
  const command = withoutAssignments(words);
  const assignments = words.slice(0, words.length - command.length);
  const dangerous = assignments.find(
    (word) => DANGEROUS_VARIABLES.test(assignedName(word) ?? '') || !/^\w+=/.test(word.text),
  );
  if (dangerous) return `Setting ${assignedName(dangerous)} can change what a command does`;
  const [program, target, extra] = command;
  const name = program?.value ?? '';
  if (program?.glob) return 'The program is a pattern';
  const isJobCount = (word: Word, at: number) =>
    name === 'make' && countsCores(word) && (isOption(word) || written[at - 1]?.value === '-j');
  if (name !== 'echo' && written.some((word, at) => word.hasStatus && !isJobCount(word, at)))
    return 'Its value depends on an expansion';
  if (name === 'cd' && (written[0] !== program || !target || extra || target.glob || /^-|^$/.test(target.value ?? '')))
    return 'Only a plain `cd <folder>` can be followed';
  if (/^(source|\.) \.?venv\/bin\/activate$/.test(valuesOf(command).join(' '))) return undefined;
  if (onlyLooksUp(command)) return undefined;
  // The format `%n` assigns to the variable that its argument names, and a pattern can expand to that format.
  const setsVariable =
    (/^(printf|test|\[)$/.test(name) && command.some(({ value }) => /^-[vR]/.test(value ?? ''))) ||
    (name === 'printf' && command.some(({ value = '', glob }) => glob || /%[^a-zA-Z\\%]*[hjlLtz]*n/.test(value)));
  return CHANGES_THE_SHELL.has(name) || setsVariable ? `${name} can change what the shell does next` : undefined;
}

const GIT_RUNS = ['--exec', '--upload-pack', '--receive-pack', '--open-files-in-pager', '--extcmd', '--config-env'];

/** Git takes any unique start of a long option. */
export const abbreviates = (value: string, options: string[]) =>
  /^--\w/.test(value) && options.some((option) => option.startsWith(value.split('=')[0] ?? ''));

/** Whether its arguments can name another program. Only a rule without `*` allows such a command. */
export function runsOthers(words: Word[]): boolean {
  const name = nameOf(words[0]);
  const values = valuesOf(words.slice(1));
  const has = (pattern: RegExp) => values.some((value) => pattern.test(value));
  if (words[0] && assignedName(words[0])) return true;
  if (isShell(words[0])) return !/^[\w./][\w./-]*$/.test(values[0] ?? '') || has(/^\/(dev|proc)\//);
  if (name === 'find') return has(/^-(exec|ok)(dir)?$/);
  if (name === 'npx' || name === 'npm') return /^(-c|--call)/.test(values[name === 'npm' ? 1 : 0] ?? '');
  if (name !== 'git') return RUNNERS.has(name) && !onlyLooksUp(words);
  const subcommand = values.findIndex((value, at) => !value.startsWith('-') && values[at - 1] !== '-C');
  return (
    values.slice(0, subcommand < 0 ? undefined : subcommand).some((value) => /^(-c|--exec-path)/.test(value)) ||
    values.some((value) => abbreviates(value, GIT_RUNS)) ||
    (values[subcommand] === 'rebase' && has(/^-[a-zA-Z]*x/)) ||
    (values[subcommand] === 'grep' && has(/^-[a-zA-Z]*O/)) ||
    /^(bisect run|submodule .*foreach|filter-branch|difftool|mergetool)/.test(values.slice(subcommand).join(' '))
  );
}

/**
 * What the command may run, for ask and deny rules. A wrapper's options are not parsed: any tail of its arguments counts
 * as a command, and any argument as a line.
 */
export function innerCommands(written: Word[]): { commands: Word[][]; lines: string[]; hides: boolean } {
  const words = withoutAssignments(written);
  const isLauncher = upToSubcommand(words.slice(1)).some(({ value = '' }) =>
    LAUNCHERS.test(`${nameOf(words[0])} ${value}`),
  );
  const isUnknown = (word: Word | undefined) => word !== undefined && word.value === undefined;
  if (!isLauncher && !runsOthers(words)) return { commands: [words], lines: [], hides: isUnknown(words[0]) };
  const ended = (tail: Word[]) => {
    const end = tail.findIndex(({ value }) => value === ';' || value === '+');
    return end < 0 ? tail : tail.slice(0, end);
  };
  const fed = words.some((word) => /^(xargs|parallel)$/.test(nameOf(word))) ? [{ text: '', value: undefined }] : [];
  const readsScript = words.some(isShell) && !valuesOf(words).some((value) => /^-\w*c/.test(value));
  return {
    commands: words.slice(0, MAX_WRAPPER_WORDS).map((_, at) => [...ended(words.slice(at)), ...fed]),
    lines: valuesOf(words.slice(1))
      .filter((value) => /[\s;&|<>!=]/.test(value))
      .flatMap((value) => [value, value.replace(/^([\w.-]+=!?|-[Sx])/, '')]),
    hides: readsScript || words.length > MAX_WRAPPER_WORDS || words.some(isUnknown),
  };
}
