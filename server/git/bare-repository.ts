import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { writePrivateFile } from '../secrets/secret-files.ts';
import { objectId } from './names.ts';
import { git, requireSuccess, runGit } from './run-git.ts';

/** Makes an empty bare repository, or completes one that a crash left half made. */
export function createBareRepository(dir: string): string {
  if (existsSync(join(dir, 'HEAD'))) return dir;
  for (const folder of ['objects/info', 'objects/pack', 'refs']) {
    mkdirSync(join(dir, folder), { recursive: true, mode: 0o700 });
  }
  writePrivateFile(join(dir, 'config'), '[core]\n\trepositoryformatversion = 0\n\tbare = true\n');
  // HEAD never names a commit, so no version of git finds attributes, a mailmap or submodule settings through it.
  writePrivateFile(join(dir, 'HEAD'), 'ref: refs/heads/unborn\n');
  return dir;
}

/** Runs a command whose exit code 1 means "no". */
async function ask(dir: string, args: string[], signal?: AbortSignal): Promise<string | undefined> {
  const result = await runGit(dir, args, { signal });
  return result.code === 1 ? undefined : requireSuccess(args, result).stdout.toString().trim();
}

/** A commit counts as its own ancestor. */
export async function isAncestor(dir: string, a: string, b: string, signal?: AbortSignal): Promise<boolean> {
  return (await ask(dir, ['merge-base', '--is-ancestor', objectId(a), objectId(b)], signal)) !== undefined;
}

export function mergeBase(dir: string, a: string, b: string, signal?: AbortSignal): Promise<string | undefined> {
  return ask(dir, ['merge-base', objectId(a), objectId(b)], signal);
}

export function resolveRef(dir: string, ref: string, signal?: AbortSignal): Promise<string | undefined> {
  return ask(dir, ['rev-parse', '--quiet', '--verify', ref], signal);
}

/** Those of `shas` that are commits in this repository. */
export async function existingCommits(dir: string, shas: string[], signal?: AbortSignal): Promise<string[]> {
  if (shas.length === 0) return [];
  const input = `${shas.map(objectId).join('\n')}\n`;
  const listing = await git(dir, ['cat-file', '--batch-check=%(objectname) %(objecttype)'], { input, signal });
  return listing.split('\n').flatMap((line) => (line.endsWith(' commit') ? [line.slice(0, 40)] : []));
}
