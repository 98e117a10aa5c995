import { expect, test } from 'vitest';
import { LIMITS } from '../../lib/limits.ts';
import { Redactor } from '../secrets/redactor.ts';
import { Tail } from './commands.ts';

const SECRET = 'made-up-secret-0123456789';

function tailOf(...chunks) {
  const redactor = new Redactor();
  redactor.remember(SECRET);
  const tail = new Tail();
  for (const chunk of chunks) tail.write(chunk);
  return tail.text(redactor);
}

test('a secret that is split across chunks is redacted', () => {
  expect(tailOf('a ', ...SECRET, ' b')).toBe('a [redacted] b');
});

test.each([LIMITS.checkOutputBytes, LIMITS.checkOutputBytes + LIMITS.secretBytes])(
  'no part of a secret shows when it lies across the cut at %i bytes from the end',
  (distance) => {
    const text = tailOf('x'.repeat(100_000), SECRET, 'y'.repeat(distance - 10));
    expect(text).toMatch(/^\[earlier output not kept\]\n[^0-9]+y$/);
    expect(text.length).toBeLessThan(LIMITS.checkOutputBytes + 100);
  },
);
