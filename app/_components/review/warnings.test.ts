import { expect, test } from 'vitest';
import { warningsFor } from './warnings.ts';

const FILE = { path: 'f', old_mode: '100644', new_mode: '100644', binary: false, patch: '' };

const warn = ({ candidate, file, truncated = false }) =>
  warningsFor(
    { check: { status: 'passed' }, secrets: [], intermediate_files: [], ...candidate },
    { truncated, files: [{ ...FILE, ...file }] },
  );

test.each([{}, { old_mode: null }, { new_mode: null }, { old_mode: '100755', new_mode: '100755' }])(
  'a passing change to a file with %o has no warning',
  (file) => {
    expect(warn({ file })).toEqual([]);
  },
);

test.each([
  [/check failed/, { candidate: { check: { status: 'failed' } } }, []],
  [/has no check/, { candidate: { check: { status: 'none' } } }, []],
  [/has not run/, { candidate: { check: null } }, []],
  [/secrets/, { candidate: { secrets: [{ kind: 'key', commit: 'abc', path: null }] } }, ['key in the message (abc)']],
  [/earlier commits/, { candidate: { intermediate_files: ['.env'] } }, ['.env']],
  [/too large/, { truncated: true, file: { patch: null } }, ['f']],
  [/Binary/, { file: { binary: true } }, ['f']],
  [/modes/, { file: { new_mode: '100755' } }, ['f: plain file → executable']],
  [/modes/, { file: { old_mode: null, new_mode: '120000' } }, ['f: new symbolic link']],
])('warns %s about %j', (text, change, items) => {
  expect(warn(change)).toMatchObject([{ text: expect.stringMatching(text), items }]);
});
