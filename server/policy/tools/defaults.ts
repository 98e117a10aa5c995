import { posix } from 'node:path';
import type { FileArgument, ReadArguments } from './arguments.ts';
import {
  anyOptions,
  as,
  find,
  git,
  noFiles,
  onlyOptions,
  possiblePaths,
  searches,
  sed,
  transfers,
} from './arguments.ts';
import { allows } from './command-rules.ts';
import { skipLeadingOptions } from './leading-options.ts';
import { isInArea } from './path-rules.ts';
import { literal, type Word } from './word.ts';
import { isInterpreter, runsOthers } from './wrappers.ts';

export interface DefaultRule {
  pattern: string;
  /** It changes files or runs the repository's code, so it holds only in modes that accept edits. */
  changes: boolean;
  files: ReadArguments;
}

/** Each entry is a comma-separated list of commands, which take further arguments, and how to read those. */
function table(changes: boolean, entries: [commands: string, files: ReadArguments][]): DefaultRule[] {
  return entries.flatMap(([commands, files]) =>
    commands.split(/,\s+/).map((command) => ({ pattern: `${command} *`, changes, files })),
  );
}

const under = (programs: string, subcommands: string) =>
  programs
    .split(', ')
    .flatMap((program) => subcommands.split(/,\s+/).map((subcommand) => `${program} ${subcommand}`))
    .join(', ');

const exactly = (changes: boolean, commands: string) =>
  commands.split(/,\s+/).map((pattern) => ({ pattern, changes, files: noFiles }));

const onlyWords =
  (pattern: RegExp): ReadArguments =>
  (args) =>
    args.every(({ value }) => pattern.test(value ?? '')) ? [] : undefined;

const script =
  (name: RegExp): ReadArguments =>
  (args) =>
    name.test(args[0]?.value ?? '') ? anyOptions('use')(args) : undefined;

const GREP = {
  flags: 'EFGPivwxclLoqsnhHbraIzZ0123456789',
  valued: 'eABCm',
  long: 'color colour line-number ignore-case count files-with-matches fixed-strings extended-regexp line-buffered',
  longValued: 'include exclude exclude-dir max-count context',
};
const RIPGREP = {
  flags: 'FPiSsvwxcloqnNHIUu',
  valued: 'eABCmgtTM',
  long: 'files hidden no-ignore no-heading line-number ignore-case count files-with-matches fixed-strings json',
  longValued: 'glob type color max-count max-depth context',
};

const READING = table(false, [
  ['echo, printf, pwd, true, false, sleep, seq, tr, which, whoami, id, uname, nproc, basename, dirname', noFiles],
  ['cd, ls, cat, head, tail, nl, stat, test, [, cmp, comm, realpath, readlink, od', anyOptions('read')],
  ['command -v', noFiles],
  ['wc, du', anyOptions('read', /^--f/)],
  ['diff', anyOptions('read', /^(-\w*l|--pag)/, /^/)],
  ['date', onlyWords(/^(\+|-u$|-I)/)],
  ['sort', onlyOptions('read', { flags: 'bdfghnruVsz', valued: 'kt' })],
  ['cut', onlyOptions('read', { flags: 's', valued: 'bcdf' })],
  ['uniq', onlyOptions('read', { flags: 'cdiu' }, 1)],
  ['tree', onlyOptions('read', { flags: 'adfF', valued: 'LIP', long: 'gitignore dirsfirst' })],
  ['file, sha256sum, md5sum', onlyOptions('read', { flags: 'b' })],
  ['grep', searches(GREP, 'with -r')],
  ['rg', searches(RIPGREP, 'always')],
  ['jq', searches({ flags: 'rcSsjM' }, 'never')],
  ['sed', sed('read')],
  ['find', find],
  [
    under(
      'git',
      `status, diff, log, show, blame, grep, shortlog, describe, rev-parse, rev-list, merge-base, ls-files,
      ls-tree, cat-file, check-ignore, stash list, stash show`,
    ),
    git('read'),
  ],
  ['git branch, git remote', onlyWords(/^(-[arv]+|--(all|list|show-current))$/)],
]);

const NODE_TOOLS = 'tsc, vitest, jest, mocha, eslint, prettier, biome, vite build, playwright test';
const PYTHON_TOOLS = 'pytest, ruff, mypy, black, flake8, isort';
const PACKAGES = 'install, add, remove, list, ls, why, outdated';
const PIP = 'install, list, show, freeze, check';
/** Options that name a shell, a wrapper or code to load. The tools take unique starts of them too. */
const NODE_REFUSED = /^--?(scr|shell|node-o|git(=|$)|config\.|userc|globalc|g$|global(=|$)|location)/;

/** What follows `--` is for the script, and as likely a test's name as a path. Git's own files stay guarded. */
const packageScript: ReadArguments = (args) => {
  const dashes = args.findIndex(({ value }) => value === '--');
  const own = anyOptions('use', NODE_REFUSED)(dashes < 0 ? args : args.slice(0, dashes));
  const passed = possiblePaths(dashes < 0 ? [] : args.slice(dashes + 1));
  return own?.concat(
    passed.flatMap((word) => as(/(^|\/)\.git(\/|$)/.test(word.value ?? '') ? 'use' : 'mention', [word])),
  );
};
const NAMED_SCRIPT = /^(test|build|lint|check|typecheck|format):[\w:-]+$/;
/** Any other variable or option, and a makefile from the input, can hold any command. */
const MAKE_REFUSED =
  /^\/dev\/|^(?!(-[jksnB]+\d*|-[Cf]|--jobs=\d+|--no-print-directory|[\w./][\w./:-]*|(V|VERBOSE|DEBUG|CI)=\d|(CC|CXX)=(g?cc|[gc]\+\+|clang(\+\+)?)(-\d+)?)$)/;

const CHANGING = table(true, [
  ['mkdir, rmdir', onlyOptions('write', { flags: 'pv', long: 'parents' })],
  ['touch, tee', onlyOptions('write', { flags: 'ac' })],
  ['rm', onlyOptions('write', { flags: 'rRfvd', long: 'force' })],
  ['chmod +x, chmod u+x, chmod 755, chmod 644', onlyOptions('write', { flags: '' })],
  ['cp', transfers('read', 'rRapfvn')],
  ['mv, git mv', transfers('write', 'fvn')],
  ['sed', sed('write')],
  [under('git', 'add, commit, restore, checkout, switch, reset, branch, stash, rm, apply'), git('use')],
  [under('git', 'merge, rebase, cherry-pick, revert'), git('use', /^-[a-zA-Z]*s/)],
  [
    `${under('npm, pnpm, yarn', PACKAGES)}, ${under('npm', 'i, ci, uninstall')}, pnpm i`,
    anyOptions('use', NODE_REFUSED),
  ],
  [
    `${under('npm, pnpm, yarn', 'test, run')}, npm t, ${under('pnpm, yarn', 'build, lint, check, typecheck, format')}`,
    packageScript,
  ],
  ['pnpm, yarn', (args) => (NAMED_SCRIPT.test(args[0]?.value ?? '') ? packageScript(args) : undefined)],
  [`${NODE_TOOLS}, ${under('npx, pnpm, pnpm exec, yarn', NODE_TOOLS)}`, anyOptions('use')],
  ['node --test', anyOptions('use', /^(-[epr]|--(eval|print))|data:/)],
  [`node, tsx, ${under('npx, pnpm, pnpm exec, yarn', 'tsx')}`, script(/^[^-].*\.[cm]?[jt]s$/)],
  [
    `${PYTHON_TOOLS}, ${under('python -m, python3 -m, uv run, uv run python -m, poetry run', PYTHON_TOOLS)}`,
    anyOptions('use'),
  ],
  [under('python -m, python3 -m', 'unittest, venv, build, py_compile'), anyOptions('use')],
  ['python, python3, uv run python', script(/^[^-].*\.py$/)],
  [under('pip, pip3, python -m pip, python3 -m pip, uv pip', PIP), anyOptions('use', /^--py/)],
  [`${under('uv', 'sync, lock, add, remove, venv, build')}, poetry install`, anyOptions('use')],
  [
    under(
      'cargo',
      'build, check, test, run, bench, clippy, fmt, doc, add, remove, update, fetch, tree, metadata, clean, nextest run',
    ),
    anyOptions('use', /^(--config|-Z)/),
  ],
  [
    `${under('go', 'build, test, run, vet, fmt, get, list, doc, generate, tool cover, mod tidy, mod download, mod init, mod vendor')}, gofmt`,
    anyOptions('use', /^--?(exec|toolexec|vettool)|-extld/),
  ],
  ['go env', onlyWords(/^([A-Z][A-Z\d_]*|-json)$/)],
  ['make', anyOptions('use', MAKE_REFUSED)],
]);

const DEFAULT_RULES: DefaultRule[] = [
  ...READING,
  ...exactly(
    false,
    `${under('node, npm, pnpm, yarn, python, python3, uv, cargo, rustc, make, git', '--version')}, node -v,
    npm -v, go version, git reflog`,
  ),
  ...CHANGING,
  ...exactly(true, `yarn, ${under('source, .', '.venv/bin/activate, venv/bin/activate')}`),
];

const PROJECT_PROGRAM = /^(\.\/)?(node_modules\/\.bin|\.?venv\/bin)\//;

const CLONE_PROGRAM: DefaultRule = { pattern: './<program> *', changes: true, files: anyOptions('use') };

export const LISTED_RULES = [...DEFAULT_RULES, CLONE_PROGRAM];

interface Default {
  rule: DefaultRule;
  files: FileArgument[];
  /** What an option such as `git -C` gives. */
  folder?: Word;
}

/** The default rule for a command that starts in one of these folders, and the files that it names. */
export function findDefault(written: Word[], folders: string[]): Default | undefined {
  const [first, ...args] = written;
  const name = first?.value?.replace(PROJECT_PROGRAM, '') ?? '';
  if (first && name.includes('/')) {
    const isInClone = folders.every((folder) => isInArea('run', posix.resolve(folder, first.value ?? '')));
    const files = isInClone && !runsOthers(written) && !isInterpreter(first) && CLONE_PROGRAM.files(args);
    return files ? { rule: CLONE_PROGRAM, files: [{ word: first, access: 'run' }, ...files] } : undefined;
  }
  const { rest, folder, members } = skipLeadingOptions(name, args);
  const command = [literal(name), ...rest];
  for (const rule of DEFAULT_RULES) {
    // A program in the clone is the repository's code, whatever its name.
    if (name !== first?.value && !rule.changes) continue;
    if (!`${rule.pattern} `.startsWith(`${name} `) || !allows(rule.pattern, command)) continue;
    const files = rule.files(command.slice(rule.pattern.replace(/ \*$/, '').split(' ').length));
    if (files) return { rule, files: [...as('use', members), ...files], folder };
  }
  return undefined;
}
