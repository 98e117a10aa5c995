import { existsSync, mkdirSync, readlinkSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { findProgram, pathFolders } from './system-packages.mjs';

/** Puts `cli` on the PATH as `whr`, and never replaces another program. Returns what to tell the user, if anything. */
export function linkCommand(cli) {
  const alias = `  alias whr=${quote(quote(cli))}`;
  const existing = findProgram('whr');
  if (existing && realpathSync(existing) === realpathSync(cli)) return undefined;
  if (existing) return `The whr on your PATH is ${existing}, which is not this one. To use this one, run:\n${alias}`;

  const npmPrefix = process.env.npm_config_global_prefix ?? dirname(dirname(process.execPath));
  const onPath = pathFolders().map((folder) => resolve(folder));
  for (const folder of [join(homedir(), '.local/bin'), join(npmPrefix, 'bin')]) {
    const link = join(folder, 'whr');
    if (onPath.includes(folder) && tryLink(cli, link)) return `Linked ${link}, so \`whr\` works in any terminal.`;
  }
  return `To use \`whr\` in another terminal, run this there:\n${alias}`;
}

function tryLink(cli, link) {
  try {
    mkdirSync(dirname(link), { recursive: true });
    if (leadsToRemovedClone(link)) rmSync(link);
    symlinkSync(cli, link);
    return true;
  } catch {
    return false;
  }
}

function leadsToRemovedClone(link) {
  try {
    return readlinkSync(link).endsWith('/dist/cli.js') && !existsSync(link);
  } catch {
    return false;
  }
}

const quote = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);
