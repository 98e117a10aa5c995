import { interleave, summarise, timeRuns } from './measure.mjs';
import { configurePeer, PEER } from './peer.mjs';
import { WHR, withSupervisor } from './supervisor.mjs';

const RUNS = 20;
const ROUNDS = 5;
const TARGET_RATIO = 0.5;

/** One command in a fresh sandbox, with the supervisor already up, against the same in `srt`. */
export function run() {
  const commands = {
    'whr exec -- true': [WHR, 'exec', '--', 'true'],
    'srt true': [PEER.program, 'true'],
    'node -e 0': ['-e', '0'],
  };
  console.log(
    `exec: ${RUNS} commands back to back, median of ${ROUNDS} interleaved rounds, against srt ${PEER.version}`,
  );

  return withSupervisor(async (options) => {
    configurePeer(options.env.HOME, []);
    const entries = Object.entries(commands);
    for (const [, args] of entries) timeRuns(args, 1, options);
    const contenders = Object.fromEntries(entries.map(([name, args]) => [name, () => timeRuns(args, RUNS, options)]));
    const samples = await interleave(contenders, ROUNDS);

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
