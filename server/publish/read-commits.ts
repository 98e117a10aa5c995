import { formatBytes, LIMITS } from '../../lib/limits.ts';
import { readObjects } from '../git/read-output.ts';
import { git } from '../git/run-git.ts';
import { overLimit } from './bundle-error.ts';

export const MAX_COMMIT_BYTES = 64 * 1024;
/** What signing may add to a commit: the signature, the trailers and longer names. */
export const SIGNING_ROOM_BYTES = 4096;

export interface StoredCommit {
  sha: string;
  tree: string;
  parents: string[];
  /** `Name <email>`. */
  author: string;
  message: string;
}

/** The commits of a walk, parents first. */
export async function listCommits(dir: string, range: string[], signal: AbortSignal): Promise<string[]> {
  const args = ['rev-list', '--topo-order', '--reverse', `--max-count=${LIMITS.bundleCommits + 1}`, ...range, '--'];
  const shas = (await git(dir, args, { signal })).split('\n').filter(Boolean);
  if (shas.length <= LIMITS.bundleCommits) return shas;
  throw overLimit('The number of unpushed commits', `${LIMITS.bundleCommits}`, 'Squash them into fewer.');
}

export async function readCommits(dir: string, shas: string[], signal: AbortSignal): Promise<StoredCommit[]> {
  const commits: StoredCommit[] = [];
  const checkSize = (size: number) => {
    if (size <= MAX_COMMIT_BYTES + SIGNING_ROOM_BYTES) return;
    throw overLimit('A commit message', formatBytes(MAX_COMMIT_BYTES), 'Shorten it.');
  };
  await readObjects(dir, shas, { signal, checkSize }, (sha, contents) => commits.push(parseCommit(sha, contents)));
  return commits;
}

function parseCommit(sha: string, contents: Buffer): StoredCommit {
  const gap = contents.indexOf('\n\n');
  const end = gap < 0 ? contents.length : gap;
  const [treeLine = '', ...headers] = contents.toString('utf8', 0, end).split('\n');
  // Git takes only the lines right after the tree for parents. One further down must not become a parent by signing.
  const parentCount = headers.findIndex((line) => !line.startsWith('parent '));
  const header = (name: string) => headers.find((line) => line.startsWith(`${name} `))?.slice(name.length + 1);
  const author = header('author') ?? '';
  return {
    sha,
    tree: treeLine.slice('tree '.length).toLowerCase(),
    parents: headers.slice(0, parentCount).map((line) => line.slice('parent '.length).toLowerCase()),
    author: author.slice(0, author.lastIndexOf('>') + 1),
    message: decode(contents.subarray(end + 2), header('encoding')),
  };
}

function decode(message: Buffer, encoding = 'utf-8'): string {
  try {
    return new TextDecoder(encoding).decode(message);
  } catch {
    return message.toString();
  }
}
