import { expect, test } from 'vitest';
import { advance, end, pause } from '../tasks/transitions.ts';
import { openEgress } from './egress.fixture.ts';

const about = (text) => [expect.stringContaining(text)];

/** A task whose agent gave up on a host, read why, ended its turn and left the task at `step`. */
function gaveUp(step) {
  const world = openEgress();
  world.agentOf(world.addTask('t1')).connect('packages.test').giveUp();
  world.ledger.messages.dropAll('t1');
  world.ledger.runs.endLive('t1', 'stopped');
  world.ledger.tasks.update('t1', { step });
  return { world, task: () => world.ledger.tasks.get('t1') };
}

test('an agent hears once why its client gave up, and then the answer', () => {
  const world = openEgress();
  const { connect } = world.agentOf(world.addTask('t1'));
  for (let attempt = 0; attempt < 3; attempt++) connect('packages.test').giveUp();
  expect(world.said('t1')).toEqual(about('connection to packages.test was held'));
  world.answer('t1', 'packages.test', 'reject', 'Use the vendored copy.');
  connect('packages.test');
  world.ledger.tasks.update('t1');
  expect(world.said('t1').slice(1)).toEqual([expect.stringMatching(/denied packages.test.*vendored copy/s)]);
});

test('an agent whose connection was lost with the supervisor hears the answer', () => {
  const world = openEgress();
  world.agentOf(world.addTask('t1')).connect('packages.test');
  world.restart().egress.allow('packages.test', { repository: 'app' }, 'cli:test');
  expect(world.said('t1')).toEqual(about('allowed packages.test'));
});

test('an idle task is woken for an allow, also one that came while its work was collected', () => {
  for (const step of ['idle', 'collect']) {
    const { world, task } = gaveUp(step);
    world.answer('t1', 'packages.test', 'approve');
    if (step === 'collect') advance(world.ledger, 't1', 'idle');
    expect([task().step, world.said('t1')]).toEqual(['agent', about('allowed packages.test')]);
  }
});

test('a denial with a remark wakes an idle task', () => {
  const { world, task } = gaveUp('idle');
  world.answer('t1', 'packages.test', 'reject', 'Use the vendored copy.');
  expect([task().step, world.said('t1')]).toEqual(['agent', about('vendored copy')]);
});

test('a bare denial wakes nobody, and is heard in the next run', () => {
  const { world, task } = gaveUp('idle');
  world.answer('t1', 'packages.test', 'reject');
  expect([task().step, world.said('t1')]).toEqual(['idle', []]);
  world.ledger.tasks.update('t1', { step: 'agent' });
  expect(world.said('t1')).toEqual(about('denied packages.test'));
});

test('an allow neither skips a review nor starts the agent after it, and a notice says so once', () => {
  const { world, task } = gaveUp('collect');
  world.answer('t1', 'packages.test', 'approve');
  for (const step of ['check', 'review', 'push', 'idle']) {
    advance(world.ledger, 't1', step);
    expect(task().step).toBe(step);
  }
  const notices = world.events.page({ limit: 1000 }).filter(({ type }) => type === 'notice');
  expect(notices.map(({ data }) => data.text)).toEqual(about('whr say t1'));
  world.ledger.tasks.update('t1', { step: 'agent' });
  expect(world.said('t1')).toEqual(about('allowed packages.test'));
});

test('a paused task stays paused, and an ended one hears nothing', () => {
  const paused = gaveUp('agent');
  pause(paused.world.ledger, 't1', 'cli:test');
  paused.world.answer('t1', 'packages.test', 'approve');
  expect(paused.task().paused).toBe(true);

  const { world, task } = gaveUp('idle');
  end(world.ledger, 't1', 'completed', 'cli:test');
  world.egress.allow('packages.test', { repository: 'app' }, 'cli:test');
  expect([task().step, world.said('t1')]).toEqual(['cleanup', []]);
});
