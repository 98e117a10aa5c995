import type { Command } from 'commander';
import { inertLine } from '../../lib/inert.ts';
import { examples, host, wholeNumber } from '../arguments.ts';
import { call } from '../client.ts';
import { printList, printResult } from '../output.ts';
import { givenScope, INFERRED, inferredScope, type ScopeOptions, withScope } from '../scope.ts';
import { describeReach, listConnections, listHosts } from '../views/egress.ts';

export function register(program: Command): void {
  const egress = program.command('egress').description('see where sandboxes connect, and allow or revoke hosts');

  withScope(egress.command('log'), 'only those of this repository', 'only those of this task')
    .description('show the latest connections and what became of each')
    .option('--host <host>', 'only those to this host', host)
    .option('-n, --limit <number>', 'how many', wholeNumber(1, 1000), 200)
    .action(async (options: ScopeOptions & { host?: string; limit: number }) => {
      const input = { ...givenScope(options), host: options.host, limit: options.limit };
      printList(await call('GET /egress/log', { input }), listConnections, 'No such connection has been made.');
    });

  withScope(egress.command('ls'), 'only those for this repository', 'only those for this task')
    .description('list the hosts that are allowed or denied')
    .action(async (options: ScopeOptions) => {
      const hosts = await call('GET /egress/hosts', { input: givenScope(options) });
      printList(hosts, listHosts, 'No host is allowed yet. Allow one with `whr egress allow <host>`.');
    });

  withScope(egress.command('allow'), `always, for this repository ${INFERRED}`, 'for this task alone')
    .description('let sandboxes connect to a host')
    .argument('<host>', 'one host name, without a scheme, port or wildcard', host)
    .addHelpText('after', examples('whr egress allow docs.example.com', 'whr egress allow example.org --task 4k2m'))
    .action(async (id: string, options: ScopeOptions) => {
      const allowed = await call('PUT /egress/hosts/:id', { id, input: await inferredScope(options) });
      printResult(allowed, () => [inertLine(`Allowed ${allowed.host} for ${describeReach(allowed)}.`)]);
    });

  withScope(egress.command('revoke'), 'only for this repository (default: everywhere)', 'only for this task')
    .description('take back the answers about a host, and close its connections')
    .argument('<host>', 'its name, from `whr egress ls`', host)
    .action(async (id: string, options: ScopeOptions) => {
      printResult(await call('DELETE /egress/hosts/:id', { id, input: givenScope(options) }), (revoked) =>
        revoked.map((entry) => {
          const was = entry.verdict === 'allow' ? 'allowed' : 'denied';
          return inertLine(`${entry.host} is no longer ${was} for ${describeReach(entry)}.`);
        }),
      );
    });
}
