import { WhrError } from '../lib/errors.ts';
import { LIMITS } from '../lib/limits.ts';
import { readStdin } from './arguments.ts';
import { ask } from './prompt.ts';

/** Reads a secret from stdin, unseen if that is a terminal. No argument takes one, since other users can read those. */
export async function readSecret(what: string): Promise<string> {
  const text = process.stdin.isTTY
    ? await ask(`Paste the ${what} (it is not shown):`, { hidden: true })
    : await readStdin(what, LIMITS.secretBytes, `Send the ${what} alone.`);
  if (text.trim() === '') throw new WhrError('usage', `No ${what} was given. Paste it on a terminal, or pipe it in.`);
  return text.trim();
}
