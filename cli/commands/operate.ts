import type { Command } from 'commander';
import type { Status } from '../../lib/api/objects.ts';
import { WhrError } from '../../lib/errors.ts';
import { inertLine } from '../../lib/inert.ts';
import { call } from '../client.ts';
import { note, printResult } from '../output.ts';
import { canPrompt, choose } from '../prompt.ts';
import { describeAlerts } from '../views/alert.ts';
import { warning } from '../views/candidate.ts';
import { type Cell, columns, fields } from '../views/table.ts';
import { bold, count, dim, yellow } from '../views/text.ts';

export function register(program: Command): void {
  program
    .command('status')
    .description('show what the supervisor is doing, and what it lacks')
    .action(async () => {
      const [status, alerts] = await Promise.all([call('GET /status'), call('GET /alerts')]);
      printResult({ ...status, alerts }, () => [...describeStatus(status), ...describeAlerts(alerts)]);
    });

  program
    .command('kill-all')
    .description('stop every sandbox at once and revoke the tokens of their runs')
    .option('-y, --yes', 'do not ask first')
    .action(killAll);
}

async function killAll({ yes }: { yes?: boolean }): Promise<void> {
  if (!yes && !canPrompt()) {
    throw new WhrError('usage', 'This stops every sandbox. Confirm it with `whr kill-all --yes`.');
  }
  if (!yes && (await choose('Stop every sandbox now?', ['yes', 'no'])) === 'no') {
    note('Nothing was stopped.');
    process.exitCode = 1;
    return;
  }
  printResult(await call('POST /kill-all'), ({ sandboxes, tasks }) => [
    `Stopped ${count(sandboxes, 'sandbox', 'sandboxes')} and ${count(tasks, 'task')}.`,
  ]);
}

function describeStatus(status: Status): string[] {
  const orElse = (amount: number, advice: string): Cell => (amount > 0 ? String(amount) : [`none: ${advice}`, yellow]);
  const limits = status.limits.map(({ name, value, enforced }): Cell[] => [
    [name, dim],
    value,
    enforced ? 'enforced' : ['not enforced here', yellow],
  ]);
  return [
    `${bold(`Workharbor ${inertLine(status.version)}`)} is running at ${inertLine(status.url)} (pid ${status.pid})`,
    ...fields([
      ['Live runs', String(status.live_runs)],
      ['Decisions', status.open_decisions > 0 ? [`${status.open_decisions} open: whr inbox`, yellow] : 'none open'],
      ['Repositories', orElse(status.repositories, 'whr repo add <url|path>')],
      ['Model key', status.has_model_key ? 'set' : ['none: whr key set anthropic', yellow]],
      ['Passkeys', orElse(status.passkeys, 'whr passkey add')],
      ['Signing key', status.bot_public_key ?? ['missing', yellow]],
    ]),
    '',
    bold(`Limits on ${inertLine(status.runtime)} sandboxes and on runs`),
    ...columns(limits, { indent: 2 }),
    ...status.problems.flatMap((problem) => ['', warning(problem)]),
  ];
}
