import { WhrError } from '../../lib/errors.ts';
import { inertJson } from '../../lib/inert.ts';

/** Returns `sha` if it is a full object id, which git cannot take for an option or an expression. */
export function objectId(sha: string): string {
  if (/^[0-9a-f]{40}$/.test(sha)) return sha;
  throw new WhrError('usage', `${inertJson(sha.slice(0, 80))} is not a commit id. Give all 40 hex digits.`);
}

const NOT_IN_BRANCH = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/\/|\/\.|\.lock(\/|$)|^[-./]|[./]$|^(@|HEAD|)$/u;

/** The full ref of a branch, which a refspec cannot take for a pattern or a forced update. */
export function branchRef(branch: string): string {
  if (branch.length <= 200 && !NOT_IN_BRANCH.test(branch)) return `refs/heads/${branch}`;
  throw new WhrError('usage', `${inertJson(branch.slice(0, 200))} cannot be a branch's name. Choose another branch.`);
}

/** The arguments of a walk from `tip` that stops at the history of `known`. */
export function since(tip: string, known: (string | null | undefined)[]): string[] {
  return [objectId(tip), ...known.flatMap((sha) => (sha ? [`^${objectId(sha)}`] : []))];
}
