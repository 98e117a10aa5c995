import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LineSplitter } from './line-splitter.ts';

test('lines come out the same however the bytes are chunked', () => {
  const line = fc.string({ unit: fc.constantFrom('a', 'é', '\r', '\u2028', '\u{1f600}'), maxLength: 12 });
  const property = fc.property(fc.array(line), fc.integer({ min: 1, max: 20 }), (lines, size) => {
    const bytes = Buffer.from(lines.map((text) => `${text}\n`).join(''));
    const splitter = new LineSplitter(16);
    const found = [];
    for (let start = 0; start < bytes.length; start += size)
      found.push(...splitter.split(bytes.subarray(start, start + size)));
    expect(found.map((part) => part?.toString() ?? null)).toEqual(
      lines.map((text) => (Buffer.byteLength(text) > 16 ? null : text)),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
