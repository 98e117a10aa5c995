import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ACTIONS, VERDICTS, WORKFLOWS } from '../../lib/policy.ts';
import { RepositoryConfig } from '../config/schema.ts';
import { actionsInForce, checkMode, modeInForce, workflowInForce } from './in-force.ts';

const repository = (settings) => ({ ...RepositoryConfig.parse({ name: 'app', url: '/app' }), ...settings });
const task = (settings) => ({
  workflow: 'integration',
  mode: 'acceptEdits',
  policy: {},
  startPolicy: {},
  untrustedInput: false,
  ...settings,
});
const tableOf = (...args) =>
  Object.fromEntries(actionsInForce(...args).map(({ action, verdict }) => [action, verdict]));

const overrides = fc.dictionary(
  fc.constantFrom(...ACTIONS),
  fc.oneof(fc.constantFrom(...VERDICTS), fc.jsonValue({ maxDepth: 1 })),
);
const workflow = fc.constantFrom(...WORKFLOWS);
const anyRepository = fc.record({ workflow, policy: overrides }).map(repository);
const anyTask = fc
  .record({ workflow, policy: overrides, startPolicy: overrides, untrustedInput: fc.boolean() })
  .map(task);

test('the default table', () => {
  expect(tableOf(repository())).toEqual({
    ...{
      commit: 'auto',
      push_agent_branch: 'ask',
      fast_forward_branch: 'forbid',
      open_pr: 'auto',
      comment_issue: 'auto',
    },
    ...{ merge: 'forbid', tag: 'forbid', release: 'forbid', deploy: 'forbid' },
  });
  expect(tableOf(repository({ workflow: 'prototype' })).fast_forward_branch).toBe('ask');
});

test('no table, workflow or override, of a repository or a task, loosens the two limits', () => {
  const property = fc.property(anyRepository, anyTask, (present, started) => {
    const table = tableOf(present, started);
    expect([table.merge, table.tag, table.release, table.deploy]).toEqual(Array(4).fill('forbid'));
    expect([table.push_agent_branch, table.fast_forward_branch]).not.toContain('auto');
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a task's table is at least as strict as its repository's is now, and as it was at the task's start", () => {
  const property = fc.property(anyRepository, anyTask, (present, started) => {
    const table = tableOf(present, started);
    for (const other of [
      tableOf(present),
      tableOf(repository({ workflow: started.workflow, policy: started.startPolicy })),
    ]) {
      expect(ACTIONS.filter((action) => VERDICTS.indexOf(table[action]) < VERDICTS.indexOf(other[action]))).toEqual([]);
    }
  });
  fc.assert(property, { seed: 2, numRuns: 500 });
});

test('each row says where it comes from, and untrusted input makes outward actions ask', () => {
  const rows = actionsInForce(
    repository({ policy: { commit: 'ask' } }),
    task({ policy: { comment_issue: 'forbid' }, untrustedInput: true }),
  );
  expect(rows.slice(0, 6).map(Object.values)).toEqual([
    ['commit', 'ask', 'config'],
    ['push_agent_branch', 'ask', 'default'],
    ['fast_forward_branch', 'forbid', 'workflow'],
    ['open_pr', 'ask', 'untrusted_input'],
    ['comment_issue', 'forbid', 'task'],
    ['merge', 'forbid', 'limit'],
  ]);
});

test('the stricter workflow counts whichever way it changed, and an unreadable one has no fallback', () => {
  const published = { workflow: 'published' };
  expect(workflowInForce(repository(), task(published)).value).toBe('published');
  expect(modeInForce(repository(published), task()).value).toBe('manual');
  expect(modeInForce(repository(published), task({ mode: 'plan' })).value).toBe('plan');
  for (const read of [workflowInForce, modeInForce, actionsInForce]) {
    expect(() => read(repository(), task({ workflow: 'relaxed' }))).toThrow(/"relaxed" is unknown/);
  }
});

test('bypassPermissions needs the opt-in, and ends when that is withdrawn', () => {
  const bypassing = task({ mode: 'bypassPermissions' });
  expect(() => checkMode('bypassPermissions', repository())).toThrow(/has not opted in/);
  expect(modeInForce(repository({ allow_bypass_permissions: true }), bypassing).value).toBe('bypassPermissions');
  expect(modeInForce(repository(), bypassing).value).toBe('acceptEdits');
});
