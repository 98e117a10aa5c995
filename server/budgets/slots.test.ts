import { expect, test } from 'vitest';
import { openBudgets } from './budgets.fixture.ts';
import { Slots } from './slots.ts';

async function withOneSlot() {
  const world = await openBudgets({ max_concurrent_runs: 1 });
  const activity = (taskId = world.id) => world.ledger.tasks.get(taskId).activity;
  const queue = (taskId, signal = new AbortController().signal) => world.slots.admit(world.addTask(taskId), signal);
  return { ...world, activity, queue };
}

test('runs start in the order that they came, and one that gives up leaves the queue', async () => {
  const { slots, queue, activity } = await withOneSlot();
  const givenUp = new AbortController();
  await queue('a');
  const [b, c] = [queue('b', givenUp.signal), queue('c'), queue('d')];
  expect(['a', 'b', 'c', 'd'].map(activity)).toEqual(['working', ...Array(3).fill('awaiting_slot')]);

  givenUp.abort(new Error('Paused.'));
  await expect(b).rejects.toThrow('Paused.');
  slots.release('b');
  expect([activity('b'), activity('c')]).toEqual(['working', 'awaiting_slot']);
  slots.release('a');
  await c;
  expect([slots.holds('b'), activity('c'), activity('d')]).toEqual([false, 'working', 'awaiting_slot']);
});

test('a raised cap takes effect by itself', async () => {
  const { queue, activity, configure, pass } = await withOneSlot();
  await queue('a');
  const b = queue('b');
  configure({ max_concurrent_runs: 2 });
  pass(1);
  await b;
  expect(activity('b')).toBe('working');
});

test('after a restart no task is shown as queued, and a surviving run keeps its slot', async () => {
  const { ledger, config, id, start, queue, activity } = await withOneSlot();
  await start();
  queue('b');
  const slots = new Slots({ ledger, config });
  expect(activity('b')).toBe('working');
  const b = slots.admit('b', new AbortController().signal);
  slots.reclaim(id);
  expect(slots.holds('b')).toBe(false);
  slots.release(id);
  await b;
  expect(slots.holds('b')).toBe(true);
});

test('after a restart a run that waited for a slot waits again', async () => {
  const { ledger, config, id, start, addTask, ask, answer, activity } = await withOneSlot();
  const waiting = await start();
  ask();
  await start(addTask('b'));
  answer('approve');
  waiting.withSlot(async () => {});
  expect(activity()).toBe('awaiting_slot');

  const slots = new Slots({ ledger, config });
  for (const taskId of [id, 'b']) slots.reclaim(taskId);
  const back = slots.readmit(id, new AbortController().signal);
  expect([slots.holds(id), slots.holds('b'), activity()]).toEqual([false, true, 'awaiting_slot']);
  slots.release('b');
  await back;
});

test('the queue moves when nothing can be written', async () => {
  const { ledger, slots, queue } = await withOneSlot();
  await queue('a');
  const b = queue('b');
  ledger.store.sqlite.pragma('query_only = ON');
  slots.release('a');
  await expect(b).resolves.toBeUndefined();
});

test('a run that waits for a human holds no slot and uses no time', async () => {
  const { id, slots, start, queue, ask, answer, pass } = await withOneSlot();
  const live = await start();
  const b = queue('b');
  pass(10);
  await live.spend(1);
  ask();
  await b;
  pass(86_000);
  expect([live.row().activeMs, live.failure]).toEqual([10_000, undefined]);

  slots.release('b');
  answer('approve');
  pass(5);
  expect([live.row().activeMs, slots.holds(id)]).toEqual([15_000, true]);
});

test('after its answer, its next request waits for a slot ahead of new runs, and that uses no time', async () => {
  const { slots, start, queue, ask, answer, pass, activity, received } = await withOneSlot();
  const live = await start();
  ask();
  await queue('b');
  queue('c');
  answer('approve');
  pass(3);
  const spending = live.spend(1);
  await expect.poll(activity).toBe('awaiting_slot');
  pass(600);
  expect(received).toEqual([]);

  slots.release('b');
  expect(await spending).toBe(200);
  pass(1);
  expect([activity(), activity('c'), live.row().activeMs]).toEqual(['working', 'awaiting_slot', 4000]);
});

test.each(['agent hangs up', 'run ends'])('a request that waits for a slot is dropped when the %s', async (how) => {
  const { slots, start, queue, ask, answer, activity, received } = await withOneSlot();
  const live = await start();
  ask();
  await queue('b');
  answer('approve');
  const hangUp = new AbortController();
  const request = live.request({ tokens: 1 }, hangUp.signal).catch(() => {});
  await expect.poll(activity).toBe('awaiting_slot');
  if (how === 'run ends') live.end();
  else hangUp.abort();
  await request;
  await expect.poll(activity).toBe('working');

  slots.release('b');
  expect(slots.holds(live.run.taskId)).toBe(how !== 'run ends');
  expect(received).toEqual([]);
});

test('a run with a request in flight is working, whatever is open', async () => {
  const { id, slots, start, ask, pass, received } = await withOneSlot();
  const live = await start();
  ask();
  const reply = await live.request({ tokens: 1, hang: true });
  pass(100);
  expect(slots.holds(id)).toBe(true);
  received[0].end();
  await reply.text();
  pass(500);
  expect([slots.holds(id), live.row().activeMs]).toEqual([false, 100_000]);
});

test('a run waits for a host only while a connection is held for it', async () => {
  const { id, slots, start, askForHost, pass } = await withOneSlot();
  const live = await start();
  const decision = askForHost();
  const [first, second] = [live.waiting(decision), live.waiting(decision)];
  first();
  pass(100);
  expect([slots.holds(id), live.row().activeMs]).toEqual([false, 0]);

  second();
  pass(600);
  expect([slots.holds(id), live.row().activeMs]).toEqual([true, 600_000]);
});

test("a run does not wait for another run's request", async () => {
  const { ledger, id, slots, start, ask, pass } = await withOneSlot();
  ask();
  const live = await start();
  pass(60);
  expect([ledger.decisions.openOf(id).length, slots.holds(id), live.row().activeMs]).toEqual([1, true, 60_000]);
});
