import { expect, test } from 'vitest';
import { FRAME } from '../../lib/frames.ts';
import { LIMITS } from '../../lib/limits.ts';
import { claude } from '../agents/claude/claude.ts';
import { openLedger } from '../tasks/ledger.fixture.ts';
import { RunOutput } from './run-output.ts';

const line = (value) => ({
  type: FRAME.line,
  payload: Buffer.from(typeof value === 'string' ? value : JSON.stringify(value)),
});
const saying = (text) => line({ type: 'assistant', message: { content: [{ type: 'text', text }] } });
const asking = (id, input = { command: 'make' }, tool_name = 'Bash') =>
  line({ type: 'control_request', request_id: id, request: { subtype: 'can_use_tool', tool_name, input } });

function setUp() {
  const { ledger, id, run } = openLedger();
  const output = new RunOutput(ledger, claude, run, ['make test']);
  return {
    ledger,
    run,
    take: (...frames) => ledger.store.transaction(() => output.take(frames)),
    texts: () => ledger.events.page({ limit: 100 }, id).flatMap(({ data }) => data.text ?? []),
    open: () => ledger.decisions.openOf(id),
    replies: () => ledger.runs.replies(run.id).map((reply) => JSON.parse(reply.line).response),
  };
}

test('a line of 5 MB is one event, cut to the limit only after it was redacted', () => {
  const { ledger, take, texts } = setUp();
  const secret = 'a-secret-that-the-cut-would-split';
  ledger.redactor.remember(secret);
  take(saying(`${'x'.repeat(LIMITS.eventTextBytes - 15)}${secret}${'y'.repeat(5e6)}`));
  expect(texts()).toEqual([expect.stringMatching(/x\[redacted\]y+\n\[4\.8 MiB more not kept\]$/)]);
});

test('garbage is noted and unknown messages are skipped, and both count for the cursor', () => {
  const { ledger, run, take, texts, open } = setUp();
  const odd = [
    line('Segmentation'),
    line(''),
    line('null'),
    line([1]),
    line({ type: 'novel' }),
    line({ type: 'assistant', message: 3 }),
  ];
  expect(take(...odd)).toBeUndefined();
  expect([texts(), open(), ledger.runs.get(run.id).outputCursor]).toEqual([['The agent printed: Segmentation'], [], 6]);
});

test.each([
  ['a line over the limit', { type: FRAME.longLine, payload: Buffer.alloc(0) }, /too large/],
  ['JSON with a refused key', line('{"type":"control_request","__proto__":{}}'), /refused message/],
])('%s ends the run with trouble', (_what, frame, title) => {
  expect(setUp().take(frame).message).toMatch(title);
});

test("a flood ends the run at the transcript's limit", () => {
  const { ledger, run, take } = setUp();
  ledger.runs.update(run.id, { outputBytes: LIMITS.transcriptBytesPerRun - 1000 });
  expect(take(line('1'))).toBeUndefined();
  expect(take(line('1')).message).toMatch(/output is too large/);
});

test('only the very line that the config allows, as a shell command, runs unasked', () => {
  const { take, open, replies } = setUp();
  const others = ['make test && make deploy', 'make test ', 'make test\nmake deploy'].map((command) =>
    asking(command, { command }),
  );
  take(asking('exact', { command: 'make test' }), asking('other tool', { command: 'make test' }, 'Novel'), ...others);
  expect(replies()).toMatchObject([{ request_id: 'exact', response: { behavior: 'allow' } }]);
  expect(open()).toHaveLength(4);
});

test('a request of an unknown kind is refused, never granted', () => {
  const { take, replies } = setUp();
  take(line({ type: 'control_request', request_id: 'r', request: { subtype: 'hook_callback' } }));
  expect(replies()).toMatchObject([{ request_id: 'r', subtype: 'error' }]);
});

test('requests that are too many or too large to show are denied', () => {
  const { take, open, replies } = setUp();
  take(asking('large', { command: 'x'.repeat(LIMITS.toolInputBytes) }));
  take(...Array.from({ length: LIMITS.openDecisionsPerTask + 1 }, (_, index) => asking(`r${index}`)));
  expect(open()).toHaveLength(LIMITS.openDecisionsPerTask);
  expect(replies().map(({ request_id, response }) => [request_id, response.behavior])).toEqual([
    ['large', 'deny'],
    ['r32', 'deny'],
  ]);
});

test('a repeated request keeps its first input, and a withdrawn one is superseded', () => {
  const { take, open } = setUp();
  take(asking('r', { command: 'first' }), asking('r', { command: 'second' }));
  expect(open()).toMatchObject([{ subject: { input: { command: 'first' } } }]);
  take(line({ type: 'control_cancel_request', request_id: 'r' }));
  expect(open()).toEqual([]);
});

test('the end of a turn revokes the token and supersedes what the process had asked', () => {
  const { ledger, run, take, open } = setUp();
  expect(take(asking('r'), line({ type: 'result', subtype: 'success', is_error: false, result: 'Done' }))).toBe(
    'ended',
  );
  expect([ledger.runs.get(run.id), open()]).toMatchObject([{ state: 'stopped', tokenHash: null }, []]);
});
