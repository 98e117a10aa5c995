import { spawnSync } from 'node:child_process';
import { ScriptError } from '../scripts/project.mjs';

/** The milliseconds that `times` runs of a Node program take, back to back. A run that fails ends the benchmark. */
export function timeRuns(args, times, options) {
  const start = performance.now();
  for (let run = 0; run < times; run++) {
    const { status, stderr } = spawnSync(process.execPath, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
    if (status !== 0) throw new ScriptError(`\`node ${args.join(' ')}\` failed:\n${stderr}`);
  }
  return performance.now() - start;
}

/** Calls each function once a round. The order turns, so that drift in the machine's load favours none. */
export async function interleave(contenders, rounds) {
  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    for (const index of names.keys()) {
      const name = names[(index + round) % names.length];
      samples[name].push(await contenders[name]());
    }
  }
  return samples;
}

export function summarise(samples) {
  const sorted = samples.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return { median: (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2, min: sorted[0], max: sorted.at(-1) };
}
