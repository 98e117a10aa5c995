import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../scripts/project.mjs';
import { interleave, summarise, timeRuns } from './measure.mjs';
import { WHR, withSupervisor } from './supervisor.mjs';

const RUNS = 20;
const ROUNDS = 5;
const TARGET_RATIO = 0.5;

const PEER = join(ROOT, 'node_modules/@anthropic-ai/sandbox-runtime');
/** As near to `whr exec` as it goes: no network, and writes only in the working folder. */
const PEER_SETTINGS = {
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [], allowWrite: ['.'], denyWrite: [] },
};

/** One command in a fresh sandbox, with the supervisor already up, against the same in `srt`. */
export function run() {
  const { bin, version } = JSON.parse(readFileSync(join(PEER, 'package.json'), 'utf8'));
  const commands = {
    'whr exec -- true': [WHR, 'exec', '--', 'true'],
    'srt true': [join(PEER, bin.srt), 'true'],
    'node -e 0': ['-e', '0'],
  };
  console.log(`exec: ${RUNS} commands back to back, median of ${ROUNDS} interleaved rounds, against srt ${version}`);

  return withSupervisor((options) => {
    writeFileSync(join(options.env.HOME, '.srt-settings.json'), JSON.stringify(PEER_SETTINGS));
    const entries = Object.entries(commands);
    for (const [, args] of entries) timeRuns(args, 1, options);
    const contenders = Object.fromEntries(entries.map(([name, args]) => [name, () => timeRuns(args, RUNS, options)]));
    const samples = interleave(contenders, ROUNDS);

    const seconds = (ms) => (ms / 1000).toFixed(2);
    for (const [name, times] of Object.entries(samples)) {
      const { median, min, max } = summarise(times);
      const each = `${(median / RUNS).toFixed(0).padStart(4)} ms each`;
      console.log(
        `  ${name.padEnd(18)}${seconds(median).padStart(6)} s  ${each}  (${seconds(min)} to ${seconds(max)} s)`,
      );
    }
    const [ours, theirs] = Object.values(samples);
    const { median, min, max } = summarise(ours.map((time, round) => time / theirs[round]));
    const isMet = median <= TARGET_RATIO;
    const verdict = `${isMet ? 'meets' : 'misses'} the target of ${TARGET_RATIO}`;
    console.log(`  whr / srt: ${median.toFixed(2)} (${min.toFixed(2)} to ${max.toFixed(2)}), which ${verdict}`);
    return isMet;
  });
}
