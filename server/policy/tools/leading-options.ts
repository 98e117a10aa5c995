import { literal, type Word } from './word.ts';

/** The options that the default rules look past, between a program and its subcommand. */
const LEADING = new Map<string, { flag: RegExp; folder?: RegExp; member?: RegExp }>([
  ['git', { flag: /^--no-pager$/, folder: /^-C$/ }],
  ['npm', { flag: /^(-s|--silent|--workspaces|--if-present)$/, folder: /^--prefix$/, member: /^(-w|--workspace)$/ }],
  [
    'pnpm',
    {
      flag: /^(-[rsw]|--(recursive|silent|workspace-root|parallel|if-present))$/,
      folder: /^(-C|--dir)$/,
      member: /^(-F|--filter)$/,
    },
  ],
  ['yarn', { flag: /^(-s|--silent)$/, folder: /^--cwd$/ }],
  ['npx', { flag: /^--no-install$/ }],
  ['cargo', { flag: /^(-q|--(quiet|offline|locked)|\+(stable|nightly))$/ }],
  ['uv', { flag: /^(-q|--quiet)$/ }],
]);

/** `folder` is where the program then works, and `members` are the packages of a workspace that it picks. */
export function skipLeadingOptions(program: string, args: Word[]): { rest: Word[]; folder?: Word; members: Word[] } {
  const options = LEADING.get(program);
  const members: Word[] = [];
  let folder: Word | undefined;
  let rest = args;
  while (options && rest[0]?.value && !rest[0].glob) {
    const [, option = rest[0].value, inline] = /^(--[\w-]+)=(.+)$/s.exec(rest[0].value) ?? [];
    if (options.flag.test(rest[0].value)) {
      rest = rest.slice(1);
      continue;
    }
    const value = inline === undefined ? rest[1] : literal(inline);
    if (!value?.value || value.glob || /^[-~]/.test(value.value)) break;
    if (!folder && options.folder?.test(option)) folder = value;
    else if (options.member?.test(option)) members.push(value);
    else break;
    rest = rest.slice(inline === undefined ? 2 : 1);
  }
  return { rest, folder, members };
}
