import { inertLine } from '../../lib/inert.ts';
import { decodePath, walkTree } from './read-output.ts';
import { requireSuccess, runGit } from './run-git.ts';

const NAMES_SHOWN = 5;

/** Says what a clone of `sha` lacks because it lives outside the repository's own objects. */
export async function readNotices(dir: string, sha: string): Promise<string[]> {
  const submodules: string[] = [];
  let hasAttributes = false;
  await walkTree(dir, sha, undefined, ({ mode, path }) => {
    if (mode === '160000') submodules.push(decodePath(path));
    hasAttributes ||= path.endsWith('.gitattributes');
  });
  const lfsRules = hasAttributes ? await findLfsRules(dir, sha) : [];
  const notices: string[] = [];
  if (submodules.length > 0) {
    notices.push(
      `The contents of submodules are not fetched, so these folders are empty in the sandbox: ${list(submodules)}. ` +
        'The commits that they point to are left as they are.',
    );
  }
  if (lfsRules.length > 0) {
    notices.push(
      `The contents of Git LFS files (see ${list(lfsRules)}) are neither fetched nor uploaded. ` +
        'The sandbox has their pointer files, which are left as they are.',
    );
  }
  return notices;
}

async function findLfsRules(dir: string, sha: string): Promise<string[]> {
  const args = ['grep', '-lzE', '^[^#]*[[:space:]]filter=lfs', sha, '--', ':(glob)**/.gitattributes'];
  const result = await runGit(dir, args);
  if (result.code === 1) return [];
  const names = requireSuccess(args, result).stdout.toString().split('\0').slice(0, -1);
  return names.map((name) => name.slice(`${sha}:`.length));
}

function list(names: string[]): string {
  const shown = names.slice(0, NAMES_SHOWN).map((name) => inertLine(name.slice(0, 200)));
  return shown.join(', ') + (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '');
}
