import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ACTIONS, defaultPermissionMode, stricterWorkflow, VERDICTS, verdictFor, WORKFLOWS } from './policy.ts';

test.each(WORKFLOWS)('the defaults of %s', (workflow) => {
  expect(Object.fromEntries(ACTIONS.map((action) => [action, verdictFor(action, workflow)]))).toEqual({
    commit: 'auto',
    push_agent_branch: 'ask',
    fast_forward_branch: workflow === 'prototype' ? 'ask' : 'forbid',
    open_pr: 'auto',
    comment_issue: 'auto',
    merge: 'forbid',
    tag: 'forbid',
    release: 'forbid',
    deploy: 'forbid',
  });
  expect(defaultPermissionMode(workflow)).toBe(workflow === 'published' ? 'manual' : 'acceptEdits');
});

test('no override allows a merge, tag, release or deploy, or a push without asking', () => {
  const value = fc.oneof(fc.constantFrom(...VERDICTS), fc.anything());
  const holds = (workflow, overrides) => {
    const verdict = (action) => verdictFor(action, workflow, overrides);
    for (const action of ['merge', 'tag', 'release', 'deploy']) expect(verdict(action)).toBe('forbid');
    for (const action of ['push_agent_branch', 'fast_forward_branch'])
      expect(verdict(action)).toMatch(/^(ask|forbid)$/);
  };
  const overrides = fc.record(Object.fromEntries(ACTIONS.map((action) => [action, value])));
  fc.assert(fc.property(fc.constantFrom(...WORKFLOWS), overrides, holds), { seed: 1, numRuns: 300 });
});

test('an override can tighten', () => {
  expect(verdictFor('open_pr', 'integration', { open_pr: 'ask' })).toBe('ask');
  for (const action of ACTIONS) expect(verdictFor(action, 'prototype', { [action]: 'forbid' })).toBe('forbid');
});

test('an unknown action, workflow or verdict is forbidden', () => {
  for (const action of ['force_push', 'toString', ''])
    expect(verdictFor(action, 'prototype', { [action]: 'auto' })).toBe('forbid');
  expect(verdictFor('commit', 'relaxed')).toBe('forbid');
  for (const commit of ['AUTO', '', true, null]) expect(verdictFor('commit', 'prototype', { commit })).toBe('forbid');
});

test('of two workflows the stricter counts, in either order', () => {
  expect(stricterWorkflow('prototype', 'integration')).toBe('integration');
  expect(stricterWorkflow('published', 'integration')).toBe('published');
});
