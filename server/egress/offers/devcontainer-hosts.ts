import { z } from 'zod';
import { messageOf } from '../../../lib/errors.ts';
import { inertJson } from '../../../lib/inert.ts';
import { parseUntrustedJson } from '../../../lib/untrusted-json.ts';
import { type HostName, parseHostName } from '../host-name.ts';

const MAX_BYTES = 1024 * 1024;
const KEY = 'customizations.workharbor.egress';

const Devcontainer = z
  .object({
    customizations: z.object({ workharbor: z.object({ egress: z.array(z.unknown()).nullish() }).nullish() }).nullish(),
  })
  .optional();

export const isDevcontainerFile = (path: string) =>
  /^(?:\.devcontainer\.json|\.devcontainer\/(?:[^/]+\/)?devcontainer\.json)$/.test(path);

/** The hosts that a devcontainer file asks for. `problem` says what was left out, and why. */
export function devcontainerHosts(text: string): { hosts: HostName[]; problem?: string } {
  let json: unknown;
  try {
    json = parseUntrustedJson(text, { maxBytes: MAX_BYTES, comments: true });
  } catch (error) {
    return { hosts: [], problem: `${messageOf(error)} Its hosts are not offered until that is mended.` };
  }
  const parsed = Devcontainer.safeParse(json);
  if (!parsed.success) return { hosts: [], problem: `${KEY} must be a list of host names. None is offered.` };

  const entries = parsed.data?.customizations?.workharbor?.egress ?? [];
  const names = entries.map((entry) => (typeof entry === 'string' ? parseHostName(entry.trim()) : undefined));
  const hosts = [...new Set(names.filter((name) => name !== undefined))];
  const bad = entries.filter((_, index) => names[index] === undefined);
  if (bad.length === 0) return { hosts };
  const shown = bad.slice(0, 3).map((entry) => inertJson(entry).slice(0, 100));
  const rest = bad.length > shown.length ? ` and ${bad.length - shown.length} more` : '';
  const fix = 'Write each as one host name, with no wildcard, scheme, port or path.';
  return { hosts, problem: `${shown.join(', ')}${rest} in ${KEY} cannot be offered. ${fix}` };
}
