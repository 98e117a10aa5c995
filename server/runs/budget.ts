import type { Config } from '../config/schema.ts';
import { Trouble } from '../tasks/trouble.ts';
import type { RunRow } from './run-records.ts';

export type RunBudget = Config['budgets']['per_run'];

export function overBudget({ tokens, costUsd, activeMs }: RunRow, budget: RunBudget): Trouble | undefined {
  const over = (what: string, used: string, key: keyof RunBudget) =>
    new Trouble(
      'budget',
      `The run used up its ${what} budget`,
      `It used ${used}, and budgets.per_run.${key} is ${budget[key]}.`,
    );
  if (tokens >= budget.max_tokens) return over('token', `${tokens} tokens`, 'max_tokens');
  if ((costUsd ?? 0) >= budget.max_cost_usd) return over('cost', `$${costUsd?.toFixed(2)}`, 'max_cost_usd');
  if (activeMs >= budget.max_minutes * 60_000)
    return over('time', `${(activeMs / 60_000).toFixed(1)} minutes`, 'max_minutes');
  return undefined;
}
