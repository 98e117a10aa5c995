import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { LIMITS } from './limits.ts';
import { NotJsonError, parseUntrustedJson } from './untrusted-json.ts';

const withCode = (code) => expect.objectContaining({ name: 'WhrError', code });

describe.each([false, true])('with comments: %s', (comments) => {
  const parse = (text, maxBytes = 1_000_000) => parseUntrustedJson(text, { maxBytes, comments });

  test('reads what JSON.parse reads', () => {
    const harmless = fc.json({ maxDepth: 4 }).filter((text) => !/"(__proto__|constructor|prototype)":/.test(text));
    fc.assert(
      fc.property(harmless, (text) => void expect(parse(Buffer.from(text))).toEqual(JSON.parse(text))),
      { seed: 1 },
    );
  });

  test.each(['__proto__', 'constructor', 'prototype', '\\u005f_proto__'])('refuses the key %s at any depth', (key) => {
    expect(() => parse(`{"a":[{"${key}":{"polluted":true}}]}`)).toThrow(/is not accepted/);
    expect(parse(`["${key}"]`)).toHaveLength(1);
  });

  test('limits the size in bytes', () => {
    expect(parse('"éé"', 6)).toBe('éé');
    expect(() => parse('"éé"', 5)).toThrow(withCode('too_large'));
  });

  test('limits the depth before the stack runs out', () => {
    const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);
    expect(parse(nested(LIMITS.jsonDepth))).toHaveLength(1);
    for (const depth of [LIMITS.jsonDepth + 1, 200_000])
      expect(() => parse(nested(depth))).toThrow(withCode('too_large'));
  });

  test('fails on broken text with its own error alone', () => {
    const unit = fc.constantFrom('{', '}', '[', ']', ',', ':', '"a"', '"', '1', '/*', '*/', '//', '\n', '\\', '\0');
    const holds = (text) => {
      try {
        parse(text);
      } catch (error) {
        expect(error).toBeInstanceOf(NotJsonError);
      }
    };
    fc.assert(fc.property(fc.string({ unit }), holds), { seed: 2, numRuns: 500 });
  });

  test('does not quote broken text, which may be a secret', () => {
    expect(() => parse('{"key": hunter2}')).toThrow(/^(?!.*hunter2)This is not valid JSON/);
  });
});

test('comments, trailing commas and a byte-order mark are accepted only when asked for', () => {
  for (const text of ['\ufeff[1]', '[1,]', '/* a */ [1] // b']) {
    expect(parseUntrustedJson(text, { maxBytes: 100, comments: true })).toEqual([1]);
    expect(() => parseUntrustedJson(text, { maxBytes: 100 })).toThrow(NotJsonError);
  }
});

test.each(['\n', '\r\n', '\r'])('a mistake is placed by line and column, with the line end %j', (end) => {
  const text = ['{', '  "a": 1', '  "b": 2', '}'].join(end);
  expect(() => parseUntrustedJson(text, { maxBytes: 100, comments: true })).toThrow(
    'comma expected at line 3, column 3',
  );
});
