import { chownSync, existsSync, mkdirSync, readdirSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { WhrError } from '../../../lib/errors.ts';
import { runProgram } from '../../process/run-program.ts';
import { makePrivateFolder } from '../../secrets/secret-files.ts';
import { INSIDE } from '../runtime.ts';
import { HOST_UID, isRoot, type Mount } from './command.ts';

const REMOVAL_MS = 600_000;

/** Workspaces as folders on the host, which only ever makes and removes them. It never reads what is inside. */
export class WorkspaceFolders {
  readonly #root: string;

  constructor(root: string) {
    this.#root = makePrivateFolder(root);
  }

  list(): string[] {
    return readdirSync(this.#root);
  }

  mounts(workspace: string): Mount[] {
    return [
      { source: join(this.#root, workspace, 'clone'), target: INSIDE.clone, writable: true },
      { source: join(this.#root, workspace, 'home'), target: INSIDE.home, writable: true },
    ];
  }

  async create(workspace: string): Promise<void> {
    await this.remove(workspace);
    for (const { source } of this.mounts(workspace)) {
      mkdirSync(source, { recursive: true, mode: 0o700 });
      if (isRoot()) chownSync(source, HOST_UID.agent, HOST_UID.agent);
    }
  }

  async remove(workspace: string): Promise<void> {
    const folder = join(this.#root, workspace);
    if (!existsSync(folder)) return;
    try {
      // Saves two processes where nothing was written.
      for (const path of [...this.mounts(workspace).map(({ source }) => source), folder]) rmdirSync(path);
      return;
    } catch {
      // Unlike Node's own, these two cope with any depth and with closed folders, and neither follows a link.
      if (!isRoot()) await runProgram('chmod', ['-R', 'u+rwX', '--', folder], { timeoutMs: REMOVAL_MS });
    }
    const { code, stderr } = await runProgram('rm', ['-rf', '--', folder], { timeoutMs: REMOVAL_MS });
    if (code !== 0) throw new WhrError('error', `The workspace ${folder} could not be removed: ${stderr.trim()}`);
  }
}
