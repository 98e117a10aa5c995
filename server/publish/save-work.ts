import { mergeBase } from '../git/bare-repository.ts';
import { type BundleSource, takeInBundle } from './take-in-bundle.ts';

export interface SaveOptions extends BundleSource {
  taskId: string;
  targetSha: string;
}

/** Keeps a task's unpushed commits in the mirror as they are. They are not signed, so they can never be pushed. */
export async function saveWork(options: SaveOptions): Promise<{ sha: string; baseSha: string }> {
  const { mirror, taskId, targetSha, signal } = options;
  return takeInBundle(options, [targetSha, await mirror.workSha(taskId, signal)], async ({ dir, head }) => {
    await mirror.takeWork(taskId, dir, head, signal);
    return { sha: head, baseSha: (await mergeBase(dir, targetSha, head, signal)) ?? targetSha };
  });
}
