import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { toShellLine } from './shell-line.ts';

const runInBash = (words) => execFileSync('bash', ['-c', toShellLine(words)], { encoding: 'utf8' });

test('one argument is the line as it stands', () => {
  expect(toShellLine(['npm test && echo "$HOME"'])).toBe('npm test && echo "$HOME"');
});

test('several arguments are the same words to a shell', () => {
  const words = ['a b', '', "it's", '$HOME', '&&', '*', '~', '#', '{a,b}', 'a\nb', '\\', 'A=', 'A=~', 'A=b c', 'é'];
  expect(runInBash(['printf', '%s\\0', ...words]).split('\0')).toEqual([...words, '']);
});

test('a leading assignment stays one', () => {
  expect(runInBash(['GREETING=hello there', 'printenv', 'GREETING'])).toBe('hello there\n');
});
