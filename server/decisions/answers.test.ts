import { expect, test } from 'vitest';
import { openLedger } from '../tasks/ledger.fixture.ts';
import { Answers } from './answers.ts';

const SHA = 'abcdef0123'.repeat(4);
const CLI = { actor: 'cli:default', via: 'cli' };
const OPTIONS = [
  { id: 'approve', label: 'Approve' },
  { id: 'reject', label: 'Reject' },
];

function setUp(kind, timeoutHours) {
  const { ledger, id, run } = openLedger(timeoutHours);
  const details = {
    review: { subject: { kind, sha: SHA, url: '/remote', branch: 'agent/x', fast_forward: null } },
    tool: { subject: { kind, tool: 'Bash', input: {} }, request: { runId: run.id, id: 'r', input: {} } },
  };
  if (kind === 'review') ledger.tasks.update(id, { step: 'review', workSha: SHA });
  ledger.decisions.open(id, { title: 'Well?', options: OPTIONS, ...details[kind] });
  const [decision] = ledger.decisions.openOf(id);
  const answer = (input, by = CLI) => new Answers(ledger).answer(decision.id.slice(0, 4), input, by);
  const codeOf = (...args) => {
    try {
      return answer(...args).status;
    } catch (error) {
      return error.code;
    }
  };
  return { ledger, run, answer, codeOf, task: () => ledger.tasks.get(id) };
}

test.each([
  ['no SHA', undefined, CLI, 'usage'],
  ['too little of the SHA', SHA.slice(0, 6), CLI, 'usage'],
  ['another SHA', `${SHA.slice(0, 39)}f`, CLI, 'conflict'],
  ['a web session alone', SHA, { actor: 'web:1', via: 'web' }, 'step_up_required'],
  ['a passkey without its receipt', SHA, { actor: 'passkey:1', via: 'passkey' }, 'step_up_required'],
])('a review is not approved with %s', (_what, sha, by, code) => {
  const { codeOf, task } = setUp('review');
  expect([codeOf({ option: 'approve', sha }, by), task().state]).toEqual([code, 'in_review']);
});

test('the first answer wins, and a later one changes nothing', () => {
  const { codeOf, task } = setUp('review');
  expect(codeOf({ option: 'approve', sha: SHA.slice(0, 7).toUpperCase() })).toBe('answered');
  expect([codeOf({ option: 'reject' }), task().step]).toEqual(['conflict', 'push']);
});

test('a rejection without a reason waits for a message instead of starting the agent', () => {
  const { answer, task } = setUp('review');
  answer({ option: 'reject' });
  expect(task()).toMatchObject({ state: 'needs_you', activity: 'awaiting_message' });
});

test('an answer is stored for the agent together with its audit entry, which holds only a digest of the reason', () => {
  const { ledger, run, answer } = setUp('tool');
  answer({ option: 'reject', text: 'private words' });
  expect(ledger.runs.replies(run.id)[0].line).toContain('private words');
  const entry = ledger.events.page({ limit: 10 }).find(({ type }) => type === 'decision.answered');
  expect(entry).toMatchObject({
    tier: 'audit',
    actor: 'cli:default',
    data: { option: 'reject', said: expect.stringMatching(/^sha256:/) },
  });
});

test('an answer after the deadline grants nothing, even before the reconciler has noticed', () => {
  const { ledger, run, codeOf, task } = setUp('tool', 0);
  expect([codeOf({ option: 'approve' }), ledger.runs.replies(run.id), task().activity]).toEqual([
    'conflict',
    [],
    'paused',
  ]);
});

test('a review never expires', () => {
  expect(setUp('review', 0).codeOf({ option: 'approve', sha: SHA })).toBe('answered');
});
