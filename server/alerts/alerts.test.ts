import { expect, test } from 'vitest';
import { Config } from '../config/schema.ts';
import { openLedger } from '../tasks/ledger.fixture.ts';
import { Alerts } from './alerts.ts';

const MB = 1024 * 1024;
const MINUTE = 60_000;

function setUp(thresholds = { upload_mb: 2, denied_hosts: 3, tokens: 1000 }) {
  const { ledger, id } = openLedger();
  const world = { now: Date.now(), config: Config.parse({ alerts: thresholds }), lines: [] };
  const alerts = new Alerts({
    ledger,
    config: { lastGood: () => world.config },
    log: (line) => world.lines.push(line),
    clock: () => world.now,
  });
  const messages = () => alerts.recent().map(({ message }) => message);
  return { ledger, world, alerts, messages, source: { task: id, sandbox: 'first' } };
}

test("uploads add up over a task's sandboxes, and the alert names the host that got the most", () => {
  const { ledger, world, alerts, source } = setUp();
  alerts.uploaded(source, 'big.test', 2 * MB - 1);
  expect(alerts.recent()).toEqual([]);
  alerts.uploaded({ ...source, sandbox: 'second' }, 'small.test', 1);

  const message = expect.stringMatching(/^Task task0001 sent 2 .* the most to big\.test\.$/);
  expect(alerts.recent()).toMatchObject([{ kind: 'upload', task: source.task, message }]);
  expect(ledger.events.last('alert', source.task)).toMatchObject({ tier: 'audit', data: { kind: 'upload', message } });
  expect(world.lines).toEqual([expect.stringContaining('big.test')]);
});

test('a burst is of different hosts, not of retries', () => {
  const { alerts, messages, source } = setUp();
  for (const host of ['a.test', 'a.test', 'b.test', 'a.test']) alerts.refused(source, host);
  expect(messages()).toEqual([]);
  alerts.refused(source, 'c.test');
  expect(messages()).toEqual([expect.stringContaining('3 hosts within ten minutes: a.test, b.test, c.test')]);
});

test('each kind is raised once in a window, and the next window counts from nothing', () => {
  const { world, alerts, source } = setUp();
  const kinds = () => alerts.recent().map(({ kind }) => kind);
  alerts.spent(source, 1000);
  world.now += 9 * MINUTE;
  alerts.spent(source, 5000);
  alerts.uploaded(source, 'a.test', 3 * MB);
  world.now += MINUTE;
  alerts.spent(source, 999);
  expect(kinds()).toEqual(['upload', 'token_spike']);
  alerts.spent(source, 1);
  expect(kinds()).toEqual(['token_spike', 'upload', 'token_spike']);
});

test('sandboxes without a task are counted apart', () => {
  const { alerts } = setUp();
  for (const sandbox of ['one', 'two', 'one']) alerts.uploaded({ task: null, sandbox }, 'a.test', MB);
  expect(alerts.recent()).toMatchObject([{ task: null, message: expect.stringMatching(/^Sandbox one sent/) }]);
});

test('the oldest window is forgotten when there are too many', () => {
  const { alerts, source } = setUp();
  alerts.spent(source, 999);
  for (let index = 0; index < 2000; index++) alerts.spent({ task: null, sandbox: `s${index}` }, 1);
  alerts.spent(source, 999);
  expect(alerts.recent()).toEqual([]);
});

test('an edited threshold counts without a restart', () => {
  const { world, alerts, source } = setUp();
  alerts.spent(source, 500);
  world.config = Config.parse({ alerts: { tokens: 100 } });
  world.now += MINUTE;
  alerts.spent(source, 1);
  expect(alerts.recent()).toHaveLength(1);
});

test('a long message is redacted and then cut, so that it stays readable', () => {
  const { ledger, alerts, messages } = setUp();
  ledger.redactor.remember('a-made-up-secret-value');
  alerts.raise('upload', null, `${'x'.repeat(240)}a-made-up-secret-value${'y'.repeat(100)}`);
  expect(messages()).toEqual([`${'x'.repeat(240)}[redacted]yyyy…`]);
});

test('an alert is recent for a day', () => {
  const { world, alerts } = setUp();
  alerts.raise('budget', null, 'Old.');
  world.now += 25 * 60 * MINUTE;
  expect(alerts.recent()).toEqual([]);
});

test('an alert that cannot be stored is still logged, and the caller goes on', () => {
  const { ledger, world, alerts, source } = setUp();
  ledger.store.sqlite.pragma('query_only = ON');
  alerts.spent(source, 1000);
  expect(world.lines).toEqual([expect.stringContaining('1000 tokens'), expect.stringContaining('not be recorded')]);
});
