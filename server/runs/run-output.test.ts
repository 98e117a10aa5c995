import { expect, test } from 'vitest';
import { FRAME } from '../../lib/frames.ts';
import { LIMITS } from '../../lib/limits.ts';
import { claude } from '../agents/claude/claude.ts';
import { openJudge } from '../policy/tools/judge.fixture.ts';
import { locateByName } from '../policy/tools/locate.ts';
import { RunOutput } from './run-output.ts';
import { readFrame } from './run-output-reading.ts';

const line = (value) => ({
  type: FRAME.line,
  payload: Buffer.from(typeof value === 'string' ? value : JSON.stringify(value)),
});
const saying = (text) => line({ type: 'assistant', message: { content: [{ type: 'text', text }] } });
const asking = (id, input = { command: 'other' }, tool_name = 'Bash') =>
  line({ type: 'control_request', request_id: id, request: { subtype: 'can_use_tool', tool_name, input } });
const screening = (tool_name, tool_input) =>
  line({
    type: 'control_request',
    request_id: 'r',
    request: { subtype: 'hook_callback', callback_id: 'screen', input: { tool_name, tool_input } },
  });

async function setUp(settings, grammarFile) {
  const { ledger, id, run, judge, logged } = await openJudge(settings, grammarFile);
  const output = new RunOutput(ledger, claude, run);
  const reader = {
    agent: claude,
    redactor: ledger.redactor,
    judge: ({ tool, request }) => judge.judge(id, tool, claude.effectOf(tool, request.input), locateByName),
  };
  return {
    ledger,
    run,
    logged,
    take: async (...frames) => {
      const readings = await Promise.all(frames.map((frame) => readFrame(frame, reader)));
      return ledger.store.transaction(() => output.take(readings));
    },
    types: () => ledger.events.page({ limit: 100 }, id).map(({ type }) => type),
    texts: () => ledger.events.page({ limit: 100 }, id).flatMap(({ data }) => data.text ?? []),
    open: () => ledger.decisions.openOf(id),
    replies: () => ledger.runs.replies(run.id).map((reply) => JSON.parse(reply.line).response),
  };
}

test('a line of 5 MB is one event, cut to the limit only after it was redacted', async () => {
  const { ledger, take, texts } = await setUp();
  const secret = 'a-secret-that-the-cut-would-split';
  ledger.redactor.remember(secret);
  await take(saying(`${'x'.repeat(LIMITS.eventTextBytes - 15)}${secret}${'y'.repeat(5e6)}`));
  expect(texts()).toEqual([expect.stringMatching(/x\[redacted\]y+\n\[4\.8 MiB more not kept\]$/)]);
});

test('garbage is noted and unknown messages are skipped, and both count for the cursor', async () => {
  const { ledger, run, take, texts, open } = await setUp();
  const odd = [
    line('Segmentation'),
    line(''),
    line('null'),
    line([1]),
    line({ type: 'novel' }),
    line({ type: 'assistant', message: 3 }),
  ];
  expect(await take(...odd)).toBeUndefined();
  expect([texts(), open(), ledger.runs.get(run.id).outputCursor]).toEqual([['The agent printed: Segmentation'], [], 6]);
});

test.each([
  ['a line over the limit', { type: FRAME.longLine, payload: Buffer.alloc(0) }, /too large/],
  ['JSON with a refused key', line('{"type":"control_request","__proto__":{}}'), /refused message/],
])('%s ends the run with trouble', async (_what, frame, title) => {
  expect((await (await setUp()).take(frame)).message).toMatch(title);
});

test("a flood ends the run at the transcript's limit", async () => {
  const { ledger, run, take } = await setUp();
  ledger.runs.update(run.id, { outputBytes: LIMITS.transcriptBytesPerRun - 1000 });
  expect(await take(line('1'))).toBeUndefined();
  expect((await take(line('1'))).message).toMatch(/output is too large/);
});

test('an allowed call leaves no audit entry, a denied one does, and an unknown tool is asked', async () => {
  const { take, open, replies, types } = await setUp({ denied_commands: ['make deploy'] });
  await take(asking('a', { command: 'make test' }), asking('b', { command: 'make test\nmake deploy' }));
  expect(replies().map(({ response }) => response.behavior)).toEqual(['allow', 'deny']);
  expect(types()).toEqual(['tool.denied']);
  await take(asking('c', { command: 'make test' }, 'Novel'));
  expect(open()).toMatchObject([
    {
      subject: { reason: 'Novel: No rule knows this tool.', rules: [] },
      options: [{ id: 'approve' }, { id: 'reject' }],
    },
  ]);
});

test.each([
  ['acceptEdits', 'Write', { file_path: '/workspace/a' }, 'allow'],
  ['acceptEdits', 'Write', { file_path: '/workspace/.git/hooks/a' }, 'ask'],
  ['manual', 'Edit', { file_path: '/workspace/a' }, 'ask'],
  ['bypassPermissions', 'Novel', {}, 'allow'],
  ['bypassPermissions', 'ExitPlanMode', {}, 'ask'],
  ['bypassPermissions', 'Read', { file_path: '.env' }, 'deny'],
  ['dontAsk', 'AskUserQuestion', {}, undefined],
  ['plan', 'Write', { file_path: '/workspace/a' }, undefined],
  ['auto', 'Bash', { command: 'other' }, undefined],
  ['auto', 'Bash', { command: 'ls' }, 'ask'],
  ['plan', 'Grep', { path: '.env' }, 'deny'],
])('in %s, the screening of %s %j says %s', async (mode, tool, input, decision) => {
  const { ledger, run, take, replies, open } = await setUp({ denied_paths: ['.env'], asked_commands: ['ls'] });
  ledger.tasks.update(run.taskId, { mode });
  await take(screening(tool, input));
  expect(replies().map(({ response }) => response.hookSpecificOutput?.permissionDecision)).toEqual([decision]);
  expect(open()).toEqual([]);
});

test('a checker that throws denies, and is reported as a failure', async () => {
  const { take, open, replies, types, texts, logged } = await setUp({}, '/nowhere/grammar.wasm');
  await take(asking('r', { command: 'ls' }));
  expect([open(), replies()]).toMatchObject([[], [{ response: { behavior: 'deny' } }]]);
  expect(types()).toEqual(['tool.check_failed', 'notice']);
  expect([...texts(), ...logged]).toEqual(Array(2).fill(expect.stringMatching(/rule checker failed.*grammar\.wasm/)));
});

test('a line is judged before it is redacted, and no rule is made of a secret', async () => {
  const { ledger, take, open } = await setUp();
  ledger.redactor.remember('something; other thing');
  await take(
    asking('a', { command: 'echo something; other thing' }),
    asking('b', { command: 'x "something; other thing"' }),
  );
  expect(open()).toMatchObject([{ title: 'Bash: echo [redacted]' }, { subject: { rules: [] } }]);
  expect(JSON.stringify(open())).not.toContain('other thing');
});

test('the run knows which calls have not returned', async () => {
  const { ledger, run, take } = await setUp();
  const call = (id) => ({ type: 'tool_use', id, name: 'Bash', input: { command: `make ${id}` } });
  await take(line({ type: 'assistant', message: { content: [call('a'), call('b')] } }));
  await take(line({ type: 'user', message: { content: [{ type: 'tool_result', tool_use_id: 'a' }] } }));
  expect(ledger.runs.get(run.id).openCalls).toEqual({ b: 'Bash: make b' });
});

test('a request of an unknown kind is refused, never granted', async () => {
  const { take, replies } = await setUp();
  await take(line({ type: 'control_request', request_id: 'r', request: { subtype: 'hook_callback' } }));
  expect(replies()).toMatchObject([{ request_id: 'r', subtype: 'error' }]);
});

test('requests that are too many or too large to show are denied', async () => {
  const { take, open, replies } = await setUp();
  await take(asking('large', { command: 'x'.repeat(LIMITS.toolInputBytes) }));
  await take(...Array.from({ length: LIMITS.openDecisionsPerTask + 1 }, (_, index) => asking(`r${index}`)));
  expect(open()).toHaveLength(LIMITS.openDecisionsPerTask);
  expect(replies().map(({ request_id, response }) => [request_id, response.behavior])).toEqual([
    ['large', 'deny'],
    ['r32', 'deny'],
  ]);
});

test('a repeated request keeps its first input, and a withdrawn one is superseded', async () => {
  const { take, open } = await setUp();
  await take(asking('r', { command: 'first' }), asking('r', { command: 'second' }));
  expect(open()).toMatchObject([{ subject: { input: { command: 'first' } } }]);
  await take(line({ type: 'control_cancel_request', request_id: 'r' }));
  expect(open()).toEqual([]);
});

test('the end of a turn revokes the token and supersedes what the process had asked', async () => {
  const { ledger, run, take, open } = await setUp();
  expect(await take(asking('r'), line({ type: 'result', subtype: 'success', is_error: false, result: 'Done' }))).toBe(
    'ended',
  );
  expect([ledger.runs.get(run.id), open()]).toMatchObject([{ state: 'stopped', tokenHash: null }, []]);
});
