/** The demo's repository: a function with a bug, and the test that shows it. */

export const splitBill = (body: string) => `/** Splits a bill, in cents, into one share for each person. */
export function splitBill(cents, people) {
${body}
}
`;

export const SAMPLE_FILES: Record<string, string> = {
  'README.md': '# split-bill\n\nSplits a bill between friends. Run the tests with `node --test`.\n',
  'package.json': '{ "name": "split-bill", "private": true, "type": "module" }\n',
  'split-bill.js': splitBill('  return Array.from({ length: people }, () => Math.floor(cents / people));'),
  'split-bill.test.js': `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { splitBill } from './split-bill.js';

test('an even bill gives equal shares', () => {
  assert.deepEqual(splitBill(900, 3), [300, 300, 300]);
});

test('no cent goes missing', () => {
  const total = splitBill(1001, 3).reduce((sum, share) => sum + share);
  assert.equal(total, 1001);
});
`,
};
