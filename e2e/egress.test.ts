import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startRegistry } from './egress.fixture.ts';
import { bash, says, write } from './model.fixture.ts';
import { eventually, Product } from './product.fixture.ts';

const HOSTS = ['packages', 'late', 'offered', 'setup', 'check', 'exec', 'crash'].map((name) => `${name}.test`);

let whr;
let registry;
beforeAll(async () => {
  whr = await Product.ready();
  registry = await startRegistry(whr.folder, HOSTS);
  whr.configure((config) => Object.assign(config, { egress: registry.egress }));
  await whr.json(['policy', 'confirm', '--yes']);
  const files = { 'package.json': '{ "name": "app" }\n', '.gitignore': 'node_modules\n' };
  await whr.addRepository('app', files, { allowed_commands: ['npm *', 'node *', 'curl *'] });
});
afterAll(async () => {
  await whr?.dispose();
  registry?.close();
});

const repeatsResult = ({ results }) => says(results.at(-1).text);
const reached = (host) => registry.requests.filter((request) => request.startsWith(host));
const untilSaid = (task, text) =>
  whr.until(task, ({ summary, state }) => summary?.includes(text) && state !== 'running');

test("the agent's npm install is held, approved and completed with no restart", async () => {
  const install = 'npm install greeting --registry https://packages.test --no-audit --no-update-notifier';
  whr.model.on(/Add greeting/, bash(install), bash(`node -p 'require("greeting")'`), repeatsResult);
  const task = await whr.run('app', 'Add greeting');
  const decision = await whr.decision(task, 'egress');
  expect(decision).toMatchObject({ host: 'packages.test', during: expect.stringContaining('npm install greeting') });
  expect(reached('packages.test')).toEqual([]);
  await whr.json(['approve', decision.id]);

  const { summary, runs } = await whr.until(task, 'in_review');
  expect([summary, runs.length]).toEqual([expect.stringContaining('Hello from the registry'), 1]);
  expect(reached('packages.test')).toEqual(['packages.test/greeting', 'packages.test/greeting.tgz']);
  const log = await whr.json(['egress', 'log', '--task', task.id]);
  expect(new Set(log.map(({ host, result }) => `${host} ${result}`))).toEqual(new Set(['packages.test allowed']));
  expect(log[0].bytes_down).toBeGreaterThan(0);
});

test('an agent whose client gave up is told why, and is woken when the host is allowed', async () => {
  whr.model.on(/Be impatient/, bash('curl -sS -m 1 https://late.test/'), says('I will wait.'));
  whr.model.on(/has allowed late.test/, bash('curl -sS https://late.test/'), repeatsResult);
  const task = await whr.run('app', 'Be impatient');
  await whr.until(task, ({ runs }) => runs[0]?.state === 'stopped');
  expect(whr.model.heard('Your connection to late.test was held')).toBeDefined();
  await whr.approve(task, 'egress');
  await untilSaid(task, 'Reached late.test');
  expect(await whr.json(['egress', 'log', '--host', 'late.test'])).toMatchObject([
    { result: 'abandoned' },
    { result: 'allowed' },
  ]);
});

test('hosts are offered before set-up, and a set-up or check that lacked an answer runs again after it', async () => {
  const lock = JSON.stringify({ packages: { greeting: { resolved: 'https://offered.test/greeting.tgz' } } });
  const fetch = (host) => `curl -sS -m 2 https://${host}/`;
  const steps = { setup: `${fetch('offered.test')} && ${fetch('setup.test')}`, check: fetch('check.test') };
  await whr.addRepository('locked', { 'package-lock.json': lock }, steps);
  whr.model.on(/Write notes/, write('notes.md', 'Notes\n'), says('Written.'));
  const task = await whr.run('locked', 'Write notes');
  const offer = await whr.decision(task, 'egress');
  expect(offer).toMatchObject({ host: 'offered.test', files: ['package-lock.json'] });
  await whr.json(['approve', offer.id, '--always']);

  for (const host of ['setup.test', 'check.test']) {
    await eventually(`the client of ${host} to give up`, async () =>
      (await whr.json(['egress', 'log', '--host', host])).some(({ result }) => result === 'abandoned'),
    );
    expect(await whr.approve(task, 'egress')).toMatchObject({ host, during: expect.stringContaining(host) });
  }
  const { candidate, runs } = await whr.until(task, 'in_review');
  expect([candidate.check.status, runs.length]).toEqual(['passed', 1]);
  expect(await whr.json(['egress', 'ls', '--repo', 'locked'])).toMatchObject([
    { host: 'offered.test', scope: 'repository' },
    { host: 'setup.test', scope: 'task' },
    { host: 'check.test', scope: 'task' },
  ]);
});

test('whr exec names the Decision, waits past its time limit, and loses its tunnel to a revocation', async () => {
  const LIMIT_MS = 5000;
  whr.configure((config) => Object.assign(config, { environment: { command_minutes: LIMIT_MS / 60_000 } }));
  const command = whr.spawn(['exec', '--repo', 'app', '--', 'curl', '-sSN', 'https://exec.test/endless']);
  const ended = once(command, 'close');
  const output = { stdout: '', stderr: '' };
  for (const name of Object.keys(output)) command[name].on('data', (chunk) => (output[name] += chunk));
  const [, id] = await eventually('the hint', () => /exec.test waits for Decision (\w+)/.exec(output.stderr));
  whr.configure((config) => Object.assign(config, { environment: undefined }));
  await sleep(LIMIT_MS);

  await whr.json(['approve', id, '--always']);
  await eventually(
    () => `the download: ${output.stderr}`,
    () => output.stdout.includes('More to come'),
  );
  await whr.json(['egress', 'revoke', 'exec.test']);
  await ended;
  expect(output.stderr).toMatch(/curl: \((18|56)\)/);
});

test('a Decision survives kill -9, and its answer serves the same agent', async () => {
  const patient = 'curl -sS --retry 30 --retry-delay 1 --retry-all-errors https://crash.test/';
  whr.model.on(/Outlive a crash/, bash(patient), repeatsResult);
  const task = await whr.run('app', 'Outlive a crash');
  const { id } = await whr.decision(task, 'egress');
  await whr.stop('SIGKILL');
  await whr.serve();
  expect((await whr.show(task)).decisions).toMatchObject([{ id }]);
  await whr.json(['approve', id]);
  expect((await untilSaid(task, 'Reached crash.test')).runs).toHaveLength(1);
});
