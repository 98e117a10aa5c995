import type { Config } from '../config/schema.ts';
import { Trouble } from '../tasks/trouble.ts';

const WARNING_SHARE = 0.8;

const MEASURES = {
  max_tokens: { name: 'token', format: (tokens: number) => `${tokens} tokens` },
  max_cost_usd: { name: 'cost', format: (usd: number) => `$${usd.toFixed(usd < 1 ? 4 : 2)}` },
  max_minutes: { name: 'time', format: (minutes: number) => `${Number(minutes.toFixed(2))} minutes` },
};
export type Measure = keyof typeof MEASURES;
const ALL_MEASURES = Object.keys(MEASURES) as Measure[];

/** The task comes first: where both budgets are used up, a fresh run would not help. */
const SCOPES = ['task', 'run'] as const;
export type Scope = (typeof SCOPES)[number];

/** Limits by the last two parts of their key in the config. A missing one is no limit. */
export type Limits = Partial<Record<`per_${Scope}.${Measure}`, number>>;

/** What was used, in the units of the limits. */
export type Used = Record<Measure, number>;

/** One limit, and how much of it is used. */
export interface Gauge {
  scope: Scope;
  measure: Measure;
  used: number;
  /** As the config gives it. */
  budget: number;
  /** With the task's extensions. */
  limit: number;
}

/** The config's limits, but none looser than `ceiling`. */
export function limitsOf(budgets: Config['budgets'], ceiling: Limits = {}): Limits {
  const limits: Limits = {};
  for (const scope of SCOPES) {
    for (const measure of ALL_MEASURES) {
      const key = `per_${scope}.${measure}` as const;
      const limit = Math.min(budgets[`per_${scope}`][measure] ?? Infinity, ceiling[key] ?? Infinity);
      if (limit !== Infinity) limits[key] = limit;
    }
  }
  return limits;
}

export function readGauges(limits: Limits, used: Partial<Record<Scope, Used>>, extensions: number): Gauge[] {
  return SCOPES.flatMap((scope) =>
    ALL_MEASURES.flatMap((measure) => {
      const budget = limits[`per_${scope}.${measure}`];
      const amounts = used[scope];
      if (budget === undefined || !amounts) return [];
      const limit = scope === 'task' ? budget * (1 + extensions) : budget;
      return [{ scope, measure, used: amounts[measure], budget, limit }];
    }),
  );
}

export const isUsedUp = ({ used, limit }: Gauge) => used >= limit;
export const isNearlyUsedUp = ({ used, limit }: Gauge) => used >= limit * WARNING_SHARE;

/** The fewest extensions that leave room in every one of the task's limits. */
export function extensionsNeeded(gauges: Gauge[]): number {
  const needed = ({ used, budget }: Gauge) => {
    const whole = Math.floor(used / budget);
    // The division can round down where the product in `readGauges` does not.
    return used >= budget * (1 + whole) ? whole + 1 : whole;
  };
  return Math.max(0, ...gauges.filter(({ scope }) => scope === 'task').map(needed));
}

export function describeWarning(taskId: string, { scope, measure, used, limit }: Gauge): string {
  const { name, format } = MEASURES[measure];
  const share = `${WARNING_SHARE * 100}% of its ${name} budget per ${scope}`;
  return `Task ${taskId} has used at least ${share}: ${format(used)} of ${format(limit)}.`;
}

export function budgetTrouble(gauges: Gauge[]): Trouble | undefined {
  const gauge = gauges.find(isUsedUp);
  if (!gauge) return undefined;
  const { scope, measure, used, budget, limit } = gauge;
  const { name, format } = MEASURES[measure];
  const remedy =
    scope === 'run'
      ? 'Extending starts a new run with a fresh budget.'
      : `Extending raises each of the task's limits to ${1 + extensionsNeeded(gauges)} times its value in the config.`;
  const source = `budgets.per_${scope}.${measure}${limit === budget ? '' : ', extended'}`;
  const detail = `It used ${format(used)}, and its limit is ${format(limit)} (${source}).\n\n${remedy} The work so far is kept.`;
  return new Trouble(`${scope}_budget`, `The ${scope} used up its ${name} budget`, detail);
}
