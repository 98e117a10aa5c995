import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { firstLine, slugOf } from './title.ts';

test.each([
  ['Fix the failing test', 'fix-the-failing-test'],
  ['Résumé: ../..lock @{1}', 'resume-lock-1'],
  ['修复测试', 'task'],
])('the slug of %j is %j', (title, slug) => expect(slugOf(title)).toBe(slug));

test('any title gives a branch name that git accepts', () => {
  const property = fc.property(fc.string({ unit: 'binary' }), fc.string(), (a, b) => {
    const branch = `agent/id-${slugOf(a + b)}`;
    expect(execFileSync('git', ['check-ref-format', '--branch', branch], { encoding: 'utf8' })).toBe(`${branch}\n`);
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test('a first line says when there is more, and splits no character', () => {
  expect([firstLine(' one ', 9), firstLine('one\r\ntwo', 9), firstLine('😀😀😀', 2)]).toEqual(['one', 'one…', '😀😀…']);
});
