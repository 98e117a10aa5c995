import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ConfigFile } from '../config/config-file.ts';
import { Demo } from '../demo/demo.ts';
import { ConfirmedConfig } from '../policy/confirmed-config.ts';
import { startSandbox } from '../runtimes/runtime.contract.ts';
import { assembleServices } from '../services.ts';
import { openStore } from '../store/store.fixture.ts';
import { Driver } from './driver.ts';
import { insertTask } from './ledger.fixture.ts';
import { Reconciler } from './reconciler.ts';

test('the kill switch works while nothing can be written, and the pause is recorded once it can be', async () => {
  const base = openStore();
  writeFileSync(base.home.config, JSON.stringify({ repositories: [{ name: 'app', url: '/remote' }] }));
  const config = new ConfirmedConfig(new ConfigFile(base.home.config), base.store, base.events);
  const logged = [];
  const log = (line) => logged.push(line);
  const parts = {
    ...base,
    config,
    log,
    packageRoot: join(import.meta.dirname, '../..'),
    demo: new Demo(base.home.state),
  };
  const { services, answers } = await assembleServices(parts, (step) => onTestFinished(step));
  const { ledger, sandboxes } = services;

  const { id, run } = insertTask(ledger);
  const { guest } = await startSandbox(sandboxes.runtime, run.sandboxId, { workspace: id });
  await guest.startAgent({ argv: ['/bin/sleep', '600'], cwd: '/', env: {} });
  ledger.runs.update(run.id, { state: 'running' });
  const driver = new Driver(services, log);
  const reconciler = new Reconciler(services, driver, answers, log);
  onTestFinished(() => reconciler.stop().then(() => driver.close()));
  await reconciler.start();

  ledger.store.sqlite.pragma('query_only = ON');
  expect(await reconciler.killAll('cli:default')).toEqual({ sandboxes: 1, tasks: 1 });
  expect(sandboxes.runtime.sandboxes()).toEqual([]);
  expect(logged).toContainEqual(expect.stringContaining('could not be recorded yet'));

  ledger.store.sqlite.pragma('query_only = OFF');
  await expect.poll(() => ledger.tasks.get(id).activity).toBe('paused');
  expect(ledger.runs.of(id)).toMatchObject([{ state: 'paused', tokenHash: null }]);
});
