import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inertBlock, inertJson, inertLine } from './inert.ts';

const ACTIVE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;
const everyCharacter = Array.from({ length: 0x10000 }, (_, code) => String.fromCharCode(code)).join('');
const activeIn = (text) => [...new Set(text.match(ACTIVE))];
const hostile = fc.string({ unit: fc.constantFrom(...activeIn(everyCharacter), 'a', '\\', '"', '😀') });

test('of all characters, only tab stays active in a line, and tab and line feed in a block', () => {
  expect(activeIn(inertLine(everyCharacter))).toEqual(['\t']);
  expect(activeIn(inertBlock(everyCharacter))).toEqual(['\t', '\n']);
  expect(activeIn(inertJson(everyCharacter))).toEqual([]);
});

test('controls are spelled out, and ordinary text is left alone', () => {
  expect(inertLine('ok\r\n\x1b[2J\x9b\u202e')).toBe('ok\\x0d\\x0a\\x1b[2J\\x9b\\u202e');
  expect(inertLine('résumé 1.md\t日本語 👩‍💻')).toBe('résumé 1.md\t日本語 👩‍💻');
});

test('inert JSON parses to the same value, with no active character in keys or values', () => {
  const holds = (key, text) => {
    const json = inertJson({ [key]: [text] });
    expect(activeIn(json + inertLine(text).replaceAll('\t', ''))).toEqual([]);
    expect(JSON.parse(json)).toEqual({ [key]: [text] });
  };
  fc.assert(fc.property(hostile, hostile, holds), { seed: 1 });
});
