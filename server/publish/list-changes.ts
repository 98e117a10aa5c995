import { formatBytes, LIMITS } from '../../lib/limits.ts';
import { decodePath, readFields, type TreeEntry, walkTree } from '../git/read-output.ts';
import { overLimit, REMOVE_FILES } from './bundle-error.ts';

const MAX_NAMES_BYTES = 64 * 1024 * 1024;
const RAW_DIFF = ['diff-tree', '-r', '-z', '--raw', '--no-abbrev', '--no-renames', '--ignore-submodules=none'];

/** A file or folder as one commit wrote it. */
export interface Change extends TreeEntry {
  commit: string;
}

const isFolder = ({ mode }: TreeEntry) => mode === '040000';
export const isBlob = (entry: TreeEntry) => !isFolder(entry) && entry.mode !== '160000';

/** What each commit adds or alters. For a merge, that is whatever differs from all of its parents. */
export function listChanges(dir: string, commits: string[], signal: AbortSignal): Promise<Change[]> {
  return readChanges(dir, ['--stdin', '--root', '-c', '-t'], `${commits.join('\n')}\n`, signal);
}

/** What `sha` holds at each of these paths. */
export async function entriesAt(dir: string, sha: string, paths: Set<string>, signal: AbortSignal) {
  const entries = new Map<string, TreeEntry>();
  if (paths.size > 0)
    await walkTree(dir, sha, signal, (entry) => paths.has(entry.path) && entries.set(entry.path, entry));
  return entries;
}

/** The files to which `changes` gave contents that are gone by `sha`, and of which the diff shows no later version. */
export async function findIntermediateFiles(
  dir: string,
  changes: Change[],
  { baseSha, sha }: { baseSha: string; sha: string },
  signal: AbortSignal,
): Promise<string[]> {
  const shown = new Set((await readChanges(dir, [baseSha, sha], '', signal)).map(({ path }) => path));
  const unseen = changes.filter((change) => !isFolder(change) && !shown.has(change.path));
  const final = await entriesAt(dir, sha, new Set(unseen.map(({ path }) => path)), signal);
  return [...new Set(unseen.filter(({ path, id }) => final.get(path)?.id !== id).map(({ path }) => decodePath(path)))];
}

async function readChanges(dir: string, args: string[], input: string, signal: AbortSignal): Promise<Change[]> {
  const changes: Change[] = [];
  let commit = '';
  let entry: { mode: string; id: string } | undefined;
  let count = 0;
  let bytes = 0;
  await readFields(dir, [...RAW_DIFF, ...args], { input, signal }, (field) => {
    if (entry) {
      bytes += field.length;
      if (++count > LIMITS.bundlePaths || bytes > MAX_NAMES_BYTES) {
        const limit = `${LIMITS.bundlePaths} paths or ${formatBytes(MAX_NAMES_BYTES)}`;
        throw overLimit('The list of changed paths', limit, REMOVE_FILES);
      }
      if (entry.mode !== '000000') changes.push({ commit, ...entry, path: field });
      entry = undefined;
    } else if (field.startsWith(':')) {
      // A colon for each parent, then the modes and the ids, each ending with the commit's own.
      const parents = field.lastIndexOf(':') + 1;
      const words = field.slice(parents).split(' ');
      entry = { mode: words[parents] ?? '', id: words[2 * parents + 1] ?? '' };
    } else {
      commit = field;
    }
  });
  return changes;
}
