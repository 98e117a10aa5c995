import { expect, test } from 'vitest';
import { LIMITS } from '../../lib/limits.ts';
import { lastLink } from '../audit/chain.ts';
import { sha256 } from '../secrets/hashing.ts';
import { openStore } from '../store/store.fixture.ts';
import { cutToLimit } from './event-log.ts';

test('a secret is redacted in both tiers before it is stored, even where the text is cut', () => {
  const { events, redactor, store } = openStore();
  redactor.remember('SESAME-SESAME-SESAME');
  events.audit('test.noted', 'cli:me', { reason: 'is SESAME-SESAME-SESAME' });
  events.transcript('notice', 'task', {
    text: `${'x'.repeat(LIMITS.eventTextBytes - 10)}SESAME-SESAME-SESAME and more`,
  });
  expect(store.sqlite.serialize().includes('SESAME')).toBe(false);
  expect(events.page({ limit: 2 }).map(({ data }) => data)).toEqual([
    { reason: 'is [redacted]' },
    { text: expect.stringMatching(/\[redacted\]\n\[9 bytes more not kept\]$/) },
  ]);
});

test('text is cut between characters', () => {
  expect(cutToLimit('€'.repeat(LIMITS.eventTextBytes))).toMatch(/^€+\n\[128 KiB more not kept\]$/);
});

test('the audit tier is chained, and keeps long text only as a digest', () => {
  const { events, store } = openStore();
  events.transcript('notice', 'task', { text: 'not chained' });
  events.audit('test.noted', 'cli:me', { long: 'x'.repeat(257), short: 'x', count: 1 });
  expect(events.page({ limit: 1 })[0].data).toEqual({
    long: `sha256:${sha256('x'.repeat(257))}`,
    short: 'x',
    count: 1,
  });
  expect(lastLink(store).seq).toBe(1);
});

test('listeners hear of an event after its commit, and never of one that is rolled back', () => {
  const { events, store } = openStore();
  const heard = [];
  const unsubscribe = events.subscribe(({ type }) => heard.push([type, store.sqlite.inTransaction]));
  store.transaction(() => events.audit('kept', 'cli:me'));
  const failing = () => {
    events.audit('undone', 'cli:me');
    throw new Error('no');
  };
  expect(() => store.transaction(failing)).toThrow('no');
  unsubscribe();
  events.audit('unheard', 'cli:me');
  expect(heard).toEqual([['kept', false]]);
  expect(lastLink(store).seq).toBe(2);
});

test('pages run oldest first, from either end and for one task', () => {
  const { events } = openStore();
  expect(events.cursor()).toBe(0);
  for (const task of 'ababa') events.transcript('notice', task, { text: '' });
  const ids = (page, task) => events.page({ limit: 2, ...page }, task).map(({ id }) => id);
  expect([ids({}), ids({ after: 0 }), ids({ before: 4 }), ids({}, 'a')]).toEqual([
    [4, 5],
    [1, 2],
    [2, 3],
    [3, 5],
  ]);
  expect(events.cursor()).toBe(5);
});
