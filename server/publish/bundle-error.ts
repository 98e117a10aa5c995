import { WhrError } from '../../lib/errors.ts';

/** The work that came out of a sandbox is at fault, not the supervisor. The message says what the agent must change. */
export class BundleError extends WhrError {}

export function overLimit(what: string, limit: string, fix: string): BundleError {
  return new BundleError('too_large', `${what} is over the limit of ${limit}. ${fix}`);
}

export function damaged(reason: string): BundleError {
  const fix = 'Check the commits with `git fsck --strict`, redo those at fault, and try again.';
  return new BundleError('error', `The bundle of commits was refused: ${reason}. ${fix}`);
}

export const REMOVE_FILES = 'Take large or generated files out of the commits.';
