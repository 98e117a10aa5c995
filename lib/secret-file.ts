import { closeSync, constants, fstatSync, openSync, readFileSync } from 'node:fs';
import { errnoOf, messageOf, WhrError } from './errors.ts';
import { formatBytes, LIMITS } from './limits.ts';

/**
 * Reads a file that holds a secret, without its surrounding white space. It must be a regular file of this user's that
 * nobody else can open. Throws `not_found` if it is missing.
 */
export function readSecretFile(path: string): string {
  const refuse = (reason: string) => new WhrError('error', `The secret file ${path} ${reason}`);
  let fd: number;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch (error) {
    if (errnoOf(error) === 'ENOENT')
      throw new WhrError('not_found', `The file ${path} does not exist. Check the path.`);
    if (errnoOf(error) === 'ELOOP') throw refuse('is a symbolic link. Name the file itself.');
    throw refuse(`cannot be opened (${errnoOf(error) ?? messageOf(error)}). Check its owner and mode.`);
  }
  try {
    const stats = fstatSync(fd);
    if (!stats.isFile()) throw refuse('is not a regular file. Put the secret in one, with mode 600.');
    if (stats.uid !== process.getuid?.()) throw refuse('belongs to another user. Use a copy of your own.');
    if (stats.mode & 0o077) throw refuse(`is open to other users. Run: chmod 600 ${path}`);
    if (stats.size > LIMITS.secretBytes) throw refuse(`is over ${formatBytes(LIMITS.secretBytes)}. Check the path.`);
    return readFileSync(fd, 'utf8').trim();
  } finally {
    closeSync(fd);
  }
}
