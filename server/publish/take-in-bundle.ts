import { mkdtempSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isWhrError } from '../../lib/errors.ts';
import { createBareRepository, existingCommits } from '../git/bare-repository.ts';
import type { Mirror } from '../git/mirror.ts';
import { since } from '../git/names.ts';
import { type GitOptions, lastWords, requireSuccess, runGit } from '../git/run-git.ts';
import { Redactor } from '../secrets/redactor.ts';
import { makePrivateFolder } from '../secrets/secret-files.ts';
import { BundleError, damaged, REMOVE_FILES } from './bundle-error.ts';
import { measurePack } from './measure-pack.ts';
import { measureTrees } from './measure-trees.ts';
import { readBundle } from './read-bundle.ts';
import { listCommits, readCommits, type StoredCommit } from './read-commits.ts';

const GIT_LIMIT_REACHED = /^git \S+ (did not finish|printed more|failed.*(out of memory|attempting to allocate))/i;

export interface BundleSource {
  mirror: Mirror;
  /** Hostile: it comes from a sandbox. */
  bundle: AsyncIterable<Buffer>;
  /** Out of every sandbox's sight. Nothing stays in it, except after a crash. */
  scratchFolder: string;
  signal: AbortSignal;
}

export interface Intake {
  /** A scratch repository that has the bundle's objects and borrows the mirror's. */
  dir: string;
  head: string;
  /** All that `known` does not reach, parents first, whether it came in the bundle or was only named by it. */
  commits: StoredCommit[];
}

/** Checks a bundle against every cap and lends it to `use`. Nothing of it enters the mirror unless `use` puts it there. */
export async function takeInBundle<T>(
  { mirror, bundle, scratchFolder, signal }: BundleSource,
  known: (string | null | undefined)[],
  use: (intake: Intake) => Promise<T>,
): Promise<T> {
  const dir = mkdtempSync(join(makePrivateFolder(scratchFolder), 'bundle-'));
  try {
    createBareRepository(dir);
    writeFileSync(join(dir, 'objects/info/alternates'), `${join(mirror.dir, 'objects')}\n`);
    const head = await unpack(dir, bundle, signal);
    if ((await existingCommits(dir, [head], signal)).length === 0) throw damaged('its ref names no commit');
    const range = since(head, known);
    const commits = await readCommits(dir, await listCommits(dir, range, signal), signal);
    const roots = commits.map((commit) => commit.tree);
    await measureTrees(dir, roots, signal);
    await verify(dir, ['rev-list', '--objects', '--quiet', ...range, '--'], { signal });
    return await use({ dir, head, commits });
  } catch (error) {
    if (signal.aborted || !isWhrError(error) || !GIT_LIMIT_REACHED.test(error.message)) throw error;
    throw new BundleError('too_large', `The commits take too much time or memory to check. ${REMOVE_FILES}`, {
      cause: error,
    });
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}

/** `git fetch` would skip the object checks for a bundle in older versions, so the pack is indexed directly. */
async function unpack(dir: string, bundle: AsyncIterable<Buffer>, signal: AbortSignal): Promise<string> {
  const { head, pack } = await readBundle(bundle, join(dir, 'incoming.bundle'), signal);
  await measurePack(pack, signal);
  await verify(dir, ['index-pack', '--strict', '--stdin', '--fix-thin'], { input: pack, signal });
  return head;
}

async function verify(dir: string, args: string[], options: GitOptions): Promise<void> {
  const result = await runGit(dir, args, options);
  if (result.code === 0) return;
  if (/No space left|quota exceeded/i.test(result.stderr)) requireSuccess(args, result);
  throw damaged(lastWords(new Redactor().text(result.stderr)));
}
