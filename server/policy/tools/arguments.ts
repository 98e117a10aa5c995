import { literal, type Word } from './word.ts';
import { abbreviates } from './wrappers.ts';

/**
 * `use` is a path given to a build tool, which must be in the work area. `run` is a program, which must be in the clone.
 * `mention` only meets deny rules.
 */
export type Access = 'read' | 'write' | 'use' | 'run' | 'mention';

export interface FileArgument {
  word: Word;
  access: Access;
  /** If it is a folder, everything inside is reached too. */
  recursive?: boolean;
  /** For a pattern: the folder in which the name of each match is written. */
  into?: string;
}

/** The files that a command's arguments name, or undefined if they make it do more than its default rule is for. */
export type ReadArguments = (args: Word[]) => FileArgument[] | undefined;

export const textOf = (word: Word) => word.value ?? '';
export const as = (access: Access, words: Word[], recursive = false) =>
  words.map((word) => ({ word, access, recursive }));

/** Every word that could be a path: operands, and the values in `--name=value` and `-o/path`. */
export function possiblePaths(args: Word[]): Word[] {
  return args.flatMap((word) => {
    if (!textOf(word).startsWith('-')) return [word];
    const value = /^(?:-[\w-]+=|-[a-zA-Z]+(?=[./])|-[a-zA-Z](?=.*\/))(.+)$/s.exec(textOf(word))?.[1];
    return value === undefined ? [] : [literal(value)];
  });
}

export const noFiles: ReadArguments = () => [];

/** For a program whose options are all harmless, but those that `refused` matches. */
export const anyOptions =
  (access: Access, refused?: RegExp, recursive?: RegExp): ReadArguments =>
  (args) =>
    args.some((word) => refused?.test(textOf(word)))
      ? undefined
      : as(
          access,
          possiblePaths(args),
          args.some((word) => recursive?.test(textOf(word))),
        );

interface Options {
  /** Short options without a value. */
  flags: string;
  /** Short options with a value that is no path. */
  valued?: string;
  /** Long options, which take a value only after `=`. */
  long?: string;
  /** Long options that need a value. */
  longValued?: string;
}

/** Splits arguments as getopt does. Undefined if there is an option that is not listed. */
function split(args: Word[], { flags, valued = '', long = '', longValued = '' }: Options) {
  const operands: Word[] = [];
  const given: { option: string; value: string }[] = [];
  const rest = [...args];
  for (let word = rest.shift(); word; word = rest.shift()) {
    const text = textOf(word);
    if (text === '--') operands.push(...rest.splice(0));
    else if (!/^-./s.test(text)) operands.push(word);
    else {
      const [, name, inline] = /^--([\w-]+)(?:=(.*))?$/s.exec(text) ?? [];
      const letters = name ? [] : [...text.slice(1)];
      const at = letters.findIndex((letter) => !flags.includes(letter));
      given.push(...letters.slice(0, at < 0 ? undefined : at).map((option) => ({ option, value: '' })));
      const option = name ?? letters[at];
      if (option === undefined || (name && long.split(' ').includes(name))) continue;
      if (name ? !longValued.split(' ').includes(name) : !valued.includes(option)) return undefined;
      const attached = name ? inline : letters.slice(at + 1).join('') || undefined;
      const next = attached === undefined ? rest.shift() : undefined;
      if (next?.glob) return undefined;
      given.push({ option, value: attached ?? next?.value ?? '' });
    }
  }
  return { operands, given, has: (letters: string) => given.some(({ option }) => letters.includes(option)) };
}

/** For a program whose operands are all files. With `r`, `R` or `a` it enters folders. */
export const onlyOptions =
  (access: Access, options: Options, maxOperands = Number.POSITIVE_INFINITY): ReadArguments =>
  (args) => {
    const parsed = split(args, options);
    if (!parsed || parsed.operands.length > maxOperands) return undefined;
    if (Number.isFinite(maxOperands) && parsed.operands.some(({ glob }) => glob)) return undefined;
    return as(access, parsed.operands, access === 'write' && parsed.has('rRa'));
  };

/** For grep and its like, whose first operand is the pattern unless `-e` gives one. */
export const searches =
  (options: Options, entersFolders: 'always' | 'with -r' | 'never'): ReadArguments =>
  (args) => {
    const parsed = split(args, options);
    if (!parsed) return undefined;
    const hasPattern = !parsed.has('e') && !parsed.operands[0]?.glob && !args.some(({ value }) => value === '--files');
    const files = parsed.operands.slice(hasPattern ? 1 : 0);
    const recursive = entersFolders === 'always' || (entersFolders === 'with -r' && parsed.has('r'));
    return as('read', recursive && files.length === 0 ? [literal('.')] : files, recursive);
  };

export const lastName = (word: Word) => textOf(word).replace(/\/+$/, '').split('/').at(-1) ?? '';

/** `cp` and `mv` also write each source's name inside the last operand, if that is a folder. */
export const transfers =
  (source: Access, flags: string): ReadArguments =>
  (args) => {
    const parsed = split(args, { flags });
    const target = parsed?.operands.at(-1);
    if (!parsed || !target || target.glob) return undefined;
    const sources = parsed.operands.slice(0, -1);
    const inside = sources.map((word) => literal(`${target.value}/${lastName(word)}`));
    const recursive = source === 'write' || parsed.has('rRa');
    const taken = as(source, sources, recursive).map((file) => ({ ...file, into: file.word.glob && target.value }));
    return [...taken, ...as('write', [target]), ...as('write', inside, recursive)];
  };

const ADDRESS = String.raw`(?:\d+|\$|/(?:[^/\\\n[]|\\[^\n])*/)`;
const RANGE = String.raw`(?:${ADDRESS}(?:,(?:${ADDRESS}|\+\d+))?)?`;
/** A bracket expression that holds no delimiter, so that it ends at the same place in every sed. */
const BRACKET = String.raw`\[\^?[^\]/|#\\\n[^][^\]/|#\\\n[]*\]`;
const replacing = (mark: string) =>
  String.raw`s[${mark}](?:[^${mark}\\\n[]|\\[^\n]|${BRACKET})*[${mark}](?:[^${mark}\\\n]|\\[^\n])*[${mark}][gIip\d]*`;
const SED_COMMAND = `${RANGE}(?:[pdq=]|${['/', '|', '#'].map(replacing).join('|')})`;
/** Printing, deleting and replacing. Other commands can run programs and write files. */
const SED_SCRIPT = new RegExp(`^${SED_COMMAND}(?:; *${SED_COMMAND})*;?$`);

export const sed =
  (access: 'read' | 'write'): ReadArguments =>
  (args) => {
    // Whatever follows `-i` in its word is a suffix for a backup, which can hold a path.
    if (args.some((word) => /^-[nErsz]*i./s.test(textOf(word)))) return undefined;
    const parsed = split(args, { flags: access === 'write' ? 'nErszi' : 'nErsz', valued: 'e' });
    if (!parsed || (!parsed.has('e') && parsed.operands[0]?.glob)) return undefined;
    const scripts = parsed.has('e')
      ? parsed.given.flatMap(({ option, value }) => (option === 'e' ? [value] : []))
      : parsed.operands.splice(0, 1).map(textOf);
    return scripts.every((script) => SED_SCRIPT.test(script)) ? as(access, parsed.operands) : undefined;
  };

const FIND_FLAGS = /^([()!]|-(o|a|or|and|not|print0?|prune|empty|ls|quit|executable|readable|depth))$/;
const FIND_TESTS = /^-(i?name|i?path|i?regex|type|m(ax|in)depth|size|[acm](time|min)|perm|printf|newer)$/;

export const find: ReadArguments = (args) => {
  const start = args.findIndex((word) => /^[-(!]/.test(textOf(word)));
  const folders = start < 0 ? args : args.slice(0, start);
  const expression = args.slice(folders.length);
  for (let word = expression.shift(); word; word = expression.shift()) {
    if (FIND_TESTS.test(textOf(word)) ? expression.shift()?.glob : !FIND_FLAGS.test(textOf(word))) return undefined;
  }
  return as('read', folders.length > 0 ? folders : [literal('.')]);
};

const GIT_REFUSED = ['--output', '--ext-diff', '--strategy', '--unsafe-paths', '--no-index', '--help'];

/** The arguments of a git subcommand. A message is no path. */
export const git =
  (access: Access, refused?: RegExp): ReadArguments =>
  (args) => {
    if (args.some((word) => abbreviates(textOf(word), GIT_REFUSED) || refused?.test(textOf(word)))) return undefined;
    const isMessage = (word: Word, at: number) =>
      !word.glob &&
      access !== 'read' &&
      (/^(-[aq]*m|--message)$/.test(args[at - 1]?.value ?? '') || /^(-m|--message=)/.test(textOf(word)));
    const paths = possiblePaths(args.filter((word, at) => !isMessage(word, at)));
    return as(access, paths);
  };
