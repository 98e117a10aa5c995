import { expect, onTestFinished, test } from 'vitest';
import { Config } from '../config/schema.ts';
import { Answers } from '../decisions/answers.ts';
import { bubblewrapForTests } from '../runtimes/bubblewrap/bubblewrap.fixture.ts';
import { startSandbox } from '../runtimes/runtime.contract.ts';
import { Sandboxes } from '../sandboxes/sandboxes.ts';
import { Driver } from './driver.ts';
import { openLedger } from './ledger.fixture.ts';
import { Reconciler } from './reconciler.ts';

const open = bubblewrapForTests();

test('the kill switch works while nothing can be written, and the pause is recorded once it can be', async () => {
  const { ledger, id, run } = openLedger();
  const { runtime } = open();
  const { guest } = await startSandbox(runtime, run.sandboxId, { workspace: id });
  await guest.startAgent({ argv: ['/bin/sleep', '600'], cwd: '/', env: {} });
  ledger.runs.update(run.id, { state: 'running' });

  const config = Config.parse({ repositories: [{ name: 'app', url: '/remote' }] });
  const services = {
    ledger,
    config: { current: () => config, lastGood: () => config },
    repositories: { get: () => config.repositories[0] },
    sandboxes: new Sandboxes({ runtime, node: 'node', settings: () => config.environment }),
  };
  const logged = [];
  const driver = new Driver(services, (line) => logged.push(line));
  const reconciler = new Reconciler(services, driver, new Answers(ledger), (line) => logged.push(line));
  onTestFinished(() => reconciler.stop().then(() => driver.close()));
  await reconciler.start();

  ledger.store.sqlite.pragma('query_only = ON');
  expect(await reconciler.killAll('cli:default')).toEqual({ sandboxes: 1, tasks: 1 });
  expect([runtime.sandboxes(), logged]).toEqual([[], [expect.stringContaining('could not be recorded yet')]]);

  ledger.store.sqlite.pragma('query_only = OFF');
  await expect.poll(() => ledger.tasks.get(id).activity).toBe('paused');
  expect(ledger.runs.of(id)).toMatchObject([{ state: 'paused', tokenHash: null }]);
});
