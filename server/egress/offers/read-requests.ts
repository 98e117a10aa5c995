import { inertLine } from '../../../lib/inert.ts';
import { formatBytes } from '../../../lib/limits.ts';
import { decodePath, walkTree } from '../../git/read-output.ts';
import { requireSuccess, runGit } from '../../git/run-git.ts';
import type { AskedBy } from '../host-decisions.ts';
import type { HostName } from '../host-name.ts';
import { devcontainerHosts, isDevcontainerFile } from './devcontainer-hosts.ts';
import { downloadHosts, formatOf } from './download-hosts.ts';

const MiB = 1024 * 1024;
export const OFFER_LIMITS = { hosts: 24, files: 64, folderDepth: 4, fileBytes: 16 * MiB, totalBytes: 64 * MiB };
const LISTED_FILES = 10_000;
const PATH_BYTES = 1024;
/** What lies in these describes other projects. */
const FOREIGN_FOLDER = /(?:^|\/)(?:node_modules|vendor|third_party|testdata|fixtures|__fixtures__)\//;
/** What the repository says on purpose comes first, in case a limit is reached. */
const KINDS = ['devcontainer', 'settings', 'lock'] as const;

export interface RequestingFile {
  path: string;
  blob: string;
  kind: (typeof KINDS)[number];
}

/** The regular files of a commit that can ask for a host, the most telling first. Links are not followed. */
export async function listRequestingFiles(dir: string, sha: string, signal: AbortSignal): Promise<RequestingFile[]> {
  const files: RequestingFile[] = [];
  const depth = (path: string) => path.split('/').length - 1;
  await walkTree(dir, sha, signal, ({ mode, id, path }) => {
    if (!mode.startsWith('100') || files.length >= LISTED_FILES || path.length > PATH_BYTES) return;
    if (depth(path) > OFFER_LIMITS.folderDepth || FOREIGN_FOLDER.test(path)) return;
    const kind = isDevcontainerFile(path) ? 'devcontainer' : formatOf(path)?.kind;
    if (kind) files.push({ path: decodePath(path), blob: id, kind });
  });
  const isNested = ({ path, kind }: RequestingFile) => Number(kind !== 'devcontainer' && depth(path) > 0);
  return files.sort(
    (a, b) =>
      isNested(a) - isNested(b) || KINDS.indexOf(a.kind) - KINDS.indexOf(b.kind) || depth(a.path) - depth(b.path),
  );
}

/** Each host that the files ask for, with the files that do. `notices` says what could not be taken into account. */
export async function readRequests(dir: string, files: RequestingFile[], signal: AbortSignal) {
  const requests = new Map<HostName, AskedBy>();
  const notices = new Set<string>();
  const leftOut = (what: string) => notices.add(`${what}. Any other host is asked about when it is first used.`);
  let room = OFFER_LIMITS.totalBytes;
  for (const [index, { path, blob }] of files.entries()) {
    if (index >= OFFER_LIMITS.files || room <= 0) {
      leftOut(`Only ${index} of the ${files.length} files that can name a registry were searched for hosts`);
      break;
    }
    const args = ['cat-file', 'blob', blob];
    const maxOutputBytes = Math.min(room, OFFER_LIMITS.fileBytes);
    const { stdout, truncated } = requireSuccess(
      args,
      await runGit(dir, args, { maxOutputBytes, truncate: true, signal }),
    );
    room -= stdout.length;
    // The line that the cut splits could end in a part of a name.
    const { hosts, problem } = hostsInFile(path, truncated ? stdout.subarray(0, stdout.lastIndexOf('\n') + 1) : stdout);
    if (truncated)
      leftOut(`Only the first ${formatBytes(maxOutputBytes)} of ${inertLine(path)} were searched for hosts`);
    if (problem) notices.add(`${inertLine(path)}: ${problem}`);
    for (const host of hosts) {
      if (requests.has(host) || requests.size < OFFER_LIMITS.hosts)
        requests.set(host, { ...requests.get(host), [path]: blob });
      else leftOut(`The repository asks for more than ${OFFER_LIMITS.hosts} hosts, and only those are offered`);
    }
  }
  return { requests, notices: [...notices] };
}

export function hostsInFile(path: string, bytes: Buffer): { hosts: HostName[]; problem?: string } {
  // Windows PowerShell redirects into UTF-16.
  const mark = bytes.subarray(0, 2).toString('hex');
  const text = new TextDecoder(mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8').decode(bytes);
  if (isDevcontainerFile(path)) return devcontainerHosts(text);
  const format = formatOf(path);
  return { hosts: format ? downloadHosts(format, text, OFFER_LIMITS.hosts + 1) : [] };
}
