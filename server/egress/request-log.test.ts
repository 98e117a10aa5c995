import { expect, test } from 'vitest';
import { fakeKey } from '../git/git.fixture.ts';
import { openEgress } from './egress.fixture.ts';
import { RETENTION } from './request-log.ts';

function withLog() {
  const world = openEgress();
  const recorder = (task) => {
    const { gate } = world.sandbox({ task: world.addTask(task), repository: 'app' });
    return (host) => gate.record({ host, port: 443, method: 'CONNECT' });
  };
  const entries = (query = {}) => world.egress.entries({ limit: 1000, ...query });
  return { world, recorder, record: recorder('task1'), entries };
}

test('a request has one row, which follows it to its end, and the alerts hear each part once', () => {
  const { world, record, entries } = withLog();
  const passage = record('packages.test');
  const source = { sandbox: 'box', task: 'task1', host: 'packages.test' };
  expect(entries()).toMatchObject([{ ...source, repository: 'app', port: 443, method: 'CONNECT', result: 'held' }]);
  passage.settle('allowed');
  passage.count(10, 200);
  expect(entries()).toMatchObject([{ result: 'allowed', bytes_up: 10 }]);
  passage.count(5, 100);
  passage.settle('refused', 'Another name');
  passage.close();
  expect(entries()).toMatchObject([{ result: 'refused', reason: 'Another name', bytes_up: 15, bytes_down: 300 }]);
  expect(world.alerted).toEqual([{ ...source, bytes: 10 }, { ...source, bytes: 5 }, source]);
});

test('what a client wrote is redacted and then cut', () => {
  const { record, entries } = withLog();
  record(`${'a'.repeat(239)}.${fakeKey()}.${'b'.repeat(5000)}`).settle('refused', `Not a name: ${fakeKey()}`);
  const [row] = entries();
  expect(row.host).toHaveLength(255);
  expect(JSON.stringify(row)).not.toContain('AAAA');
});

test('the log is paged and filtered', () => {
  const { record, recorder, entries } = withLog();
  for (const host of ['a.test', 'b.test', 'c.test']) record(host);
  recorder('second')('a.test');
  const ids = (query) => entries(query).map(({ id }) => id);
  expect([ids({ limit: 2 }), ids({ after: 1, limit: 2 }), ids({ before: 2 })]).toEqual([[3, 4], [2, 3], [1]]);
  expect([ids({ task: 'sec' }), ids({ host: 'A.test' }), ids({ repository: 'other' })]).toEqual([[4], [1, 4], []]);
  expect(() => ids({ repository: 'nope' })).toThrow(/no repository/);
});

test('closing writes what is left, and a request that was held then counts as abandoned', () => {
  const { world, record, entries } = withLog();
  record('packages.test');
  world.egress.close();
  world.restart();
  expect(entries()).toMatchObject([{ result: 'abandoned' }]);
});

test("old rows go, and a flood pushes out its own task's rows only", () => {
  const { world, record, recorder, entries } = withLog();
  record('old.test');
  entries();
  world.store.sqlite.exec("update egress_log set at = '2000-01-01T00:00:00.000Z'");
  recorder('quiet')('kept.test');
  for (let index = 0; index < RETENTION.rowsPerTask + 5000; index++) record('flood.test');
  expect(entries({ after: 0, limit: 1 })).toMatchObject([{ host: 'kept.test' }]);
  const { count } = world.store.sqlite.prepare('select count(*) as count from egress_log').get();
  expect(count).toBeLessThan(RETENTION.rowsPerTask + 100);
});

test('while the log cannot be written, its backlog is bounded and then nothing passes', async () => {
  const { world, record, entries } = withLog();
  world.configure(['packages.test']);
  const { connect } = world.sandbox({});
  world.store.sqlite.pragma('query_only = on');
  for (let index = 0; index < 10_050; index++) record('flood.test');
  expect(await connect('packages.test')).toMatchObject({ result: 'refused' });
  expect(world.logged).toHaveLength(1);
  world.store.sqlite.pragma('query_only = off');
  expect(entries().at(-1).id).toBe(10_000);
  expect(await connect('packages.test')).toMatchObject({ allowed: true });
});
