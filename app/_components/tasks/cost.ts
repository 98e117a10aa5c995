import type { Run } from '../../../lib/api/objects.ts';

const CENT = 0.01;

/** What the runs cost together. Neither an unknown price nor a small sum reads as zero. */
export function describeCost(runs: Pick<Run, 'cost_usd'>[]): string {
  const known = runs.reduce((sum, run) => sum + (run.cost_usd ?? 0), 0);
  const dollars = `$${known.toFixed(2)}`;
  if (runs.some((run) => run.cost_usd === null)) return known < CENT ? 'Unknown' : `Unknown, at least ${dollars}`;
  return known > 0 && known < CENT ? 'Under $0.01' : dollars;
}
