import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../scripts/project.mjs';

const FOLDER = join(ROOT, 'node_modules/@anthropic-ai/sandbox-runtime');
const { bin, version } = JSON.parse(readFileSync(join(FOLDER, 'package.json'), 'utf8'));

/** `srt`, the sandbox that the benchmarks compare with. */
export const PEER = { program: join(FOLDER, bin.srt), version };

/** As near to `whr exec` as it goes: only these hosts, and writes only in the working folder. */
export function configurePeer(home, allowedDomains) {
  const settings = {
    network: { allowedDomains, deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] },
  };
  writeFileSync(join(home, '.srt-settings.json'), JSON.stringify(settings));
}
