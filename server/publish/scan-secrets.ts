import type { SecretFinding } from '../../lib/api/objects.ts';
import { decodePath, streamObjects } from '../git/read-output.ts';
import { git } from '../git/run-git.ts';
import { sha256 } from '../secrets/hashing.ts';
import type { Redactor } from '../secrets/redactor.ts';
import { type Change, entriesAt, isBlob } from './list-changes.ts';
import type { StoredCommit } from './read-commits.ts';

export const MAX_FINDINGS = 100;
export const WINDOW_BYTES = 1024 * 1024;
/** Longer than any spelling of a secret, so that each lies whole in some window. */
const OVERLAP_BYTES = 64 * 1024;
/** Past this many, matches are no longer told apart, and none of them counts as already in the target. */
const MAX_MATCHES = 100_000;
const UNCOMPARED = 'uncompared';

export interface Scan {
  dir: string;
  /** The walk that gives `commits`. */
  range: string[];
  commits: StoredCommit[];
  changes: Change[];
  targetSha: string;
  redactor: Redactor;
  signal: AbortSignal;
}

/** Looks through every new message, path and blob. What the target already has at the same path is no finding. */
export async function scanSecrets(scan: Scan): Promise<SecretFinding[]> {
  const { dir, range, commits, changes, targetSha, redactor, signal } = scan;
  const findings = new Map<string, SecretFinding>();
  const report = (kind: string, commit: string, path: string | null) => {
    const key = `${kind}\0${path ?? `\0${commit}`}`;
    if (findings.size >= MAX_FINDINGS || findings.has(key)) return;
    findings.set(key, { kind, commit, path: path && redactor.text(decodePath(path)).slice(0, 1024) });
  };
  for (const { sha, message } of commits) for (const { kind } of redactor.find(message)) report(kind, sha, null);

  const args = ['rev-list', '--objects', '--no-object-names', ...range, '--'];
  const newObjects = new Set((await git(dir, args, { maxOutputBytes: 128 * 1024 * 1024, signal })).split('\n'));
  const blobs = changes.filter((change) => isBlob(change) && newObjects.has(change.id));
  const inBlobs = await scanBlobs(scan, new Set(blobs.map(({ id }) => id)));

  const inName = (change: Change) => redactor.find(decodePath(change.path));
  const suspects = changes.filter((change) => inBlobs.has(change.id) || inName(change).length > 0);
  const target = await entriesAt(dir, targetSha, new Set(suspects.map(({ path }) => path)), signal);
  const inTarget = await scanBlobs(scan, new Set([...target.values()].filter(isBlob).map(({ id }) => id)));

  for (const change of suspects) {
    const { commit, path, id } = change;
    if (!target.has(path)) for (const { kind } of inName(change)) report(kind, commit, path);
    const known = inTarget.get(target.get(path)?.id ?? '');
    for (const [digest, kind] of inBlobs.get(id) ?? []) {
      if (digest === UNCOMPARED || !known?.has(digest)) report(kind, commit, path);
    }
  }
  return [...findings.values()];
}

/** For each blob with a match, the kind of each match by its digest. */
async function scanBlobs({ dir, redactor, signal }: Scan, ids: Set<string>): Promise<Map<string, Map<string, string>>> {
  const matches = new Map<string, Map<string, string>>();
  let count = 0;
  let window: Buffer[] = [];
  let length = 0;
  await streamObjects(dir, ids, signal, ({ id, bytes, isLast }) => {
    window.push(bytes);
    length += bytes.length;
    if (!isLast && length < WINDOW_BYTES) return;
    const contents = Buffer.concat(window);
    for (const { kind, value } of redactor.find(contents.toString())) {
      const ofBlob = matches.get(id) ?? new Map<string, string>();
      matches.set(id, ofBlob.set(++count > MAX_MATCHES ? UNCOMPARED : sha256(value), kind));
    }
    window = isLast ? [] : [contents.subarray(-OVERLAP_BYTES)];
    length = window[0]?.length ?? 0;
  });
  return matches;
}
