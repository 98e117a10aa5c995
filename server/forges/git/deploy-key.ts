import { existsSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { WhrError } from '../../../lib/errors.ts';
import { lastWords } from '../../git/run-git.ts';
import { runProgram } from '../../process/run-program.ts';
import { sha256 } from '../../secrets/hashing.ts';
import { makePrivateFolder, type SecretFiles } from '../../secrets/secret-files.ts';

/** The ssh key for one URL. Forges let a deploy key open one repository only, so no two URLs share one. */
export class DeployKey {
  readonly folder: string;
  /** The file's name in `folder`. It needs no quoting. */
  readonly name: string;
  readonly #file: string;
  readonly #secrets: SecretFiles;

  constructor(folder: string, url: string, secrets: SecretFiles) {
    this.folder = folder;
    this.name = `deploy-${sha256(url).slice(0, 24)}.key`;
    this.#file = join(folder, this.name);
    this.#secrets = secrets;
  }

  exists(): boolean {
    return existsSync(this.#file);
  }

  /** Makes the key if there is none, and throws unless its file is safe to use. */
  async prepare(): Promise<void> {
    if (!this.exists()) await this.#generate();
    this.#secrets.read(this.#file);
  }

  publicKey(): Promise<string> {
    return keygen(['-y', '-P', '', '-f', this.#file]);
  }

  remove(): void {
    rmSync(this.#file, { force: true });
  }

  async #generate(): Promise<void> {
    const drafts = mkdtempSync(join(makePrivateFolder(this.folder), 'draft-'));
    try {
      await keygen(['-q', '-t', 'ed25519', '-N', '', '-C', 'workharbor', '-f', join(drafts, 'key')]);
      // A call that ran beside this one may have shown its key already.
      if (!this.exists()) renameSync(join(drafts, 'key'), this.#file);
    } finally {
      rmSync(drafts, { recursive: true, force: true });
    }
  }
}

async function keygen(args: string[]): Promise<string> {
  const { code, stdout, stderr } = await runProgram('ssh-keygen', args);
  if (code === 0) return stdout.toString().trim();
  throw new WhrError('error', `ssh-keygen failed on a deploy key: ${lastWords(stderr)}. Delete that file and retry.`);
}
