import type { Alert } from '../../lib/api/oversight.ts';
import { type Cell, columns } from './table.ts';
import { ago, bold, count, dim, yellow } from './text.ts';

const SHOWN = 10;

/** The newest alerts as a section that follows other output, or nothing if there are none. */
export function describeAlerts(alerts: Alert[]): string[] {
  if (alerts.length === 0) return [];
  const rows = alerts.slice(0, SHOWN).map(({ at, message }): Cell[] => [
    [ago(at), dim],
    [message, yellow],
  ]);
  return [
    '',
    bold(`${count(alerts.length, 'alert')} in the last 24 hours`),
    ...columns(rows, { indent: 2 }),
    ...(alerts.length > SHOWN ? [dim(`  … ${alerts.length - SHOWN} more in \`whr status --json\``)] : []),
  ];
}
