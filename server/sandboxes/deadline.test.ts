import { expect, onTestFinished, test, vi } from 'vitest';
import { Deadline } from './deadline.ts';

function start() {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const deadline = new Deadline(100, new Error('Too late'));
  const reachedAfter = (ms) => {
    vi.advanceTimersByTime(ms);
    return deadline.signal.aborted;
  };
  return { deadline, reachedAfter };
}

test('the clock stands still until the last pause ends, and then goes on where it stopped', () => {
  const { deadline, reachedAfter } = start();
  reachedAfter(60);
  const pauses = [deadline.pause(), deadline.pause()];
  for (const resume of pauses) {
    expect(reachedAfter(1000)).toBe(false);
    resume();
  }
  expect([reachedAfter(39), reachedAfter(1)]).toEqual([false, true]);
});

test('a pause that ends after the deadline was cancelled does not revive it', () => {
  const { deadline, reachedAfter } = start();
  const resume = deadline.pause();
  deadline.cancel();
  resume();
  expect(reachedAfter(1000)).toBe(false);
});
