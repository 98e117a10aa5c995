import { afterEach, expect, test } from 'vitest';
import { describeCandidate, describePatch } from './candidate.ts';
import { describeAnswers, describeDecision } from './decision.ts';
import { table } from './table.ts';
import { describeNextSteps, describeTaskDetail, listTasks } from './task.ts';
import { quote } from './text.ts';
import { describeEvent } from './transcript.ts';

const EVIL = 'x\x1b]0;title\x07\r\x9b\u202e\u2028\nFORGED';
const at = new Date().toISOString();
const evil = (...names) => Object.fromEntries(names.map((name) => [name, EVIL]));

const candidate = {
  sha: 'a'.repeat(40),
  commits: [{ sha: 'a'.repeat(40), ...evil('subject') }],
  intermediate_files: [EVIL],
  secrets: [{ kind: 'key', commit: 'a'.repeat(40), path: EVIL }],
  check: { status: 'failed', exit_code: 1, ...evil('command', 'output') },
};
const file = { status: 'renamed', additions: 1, deletions: 0, patch: null, ...evil('path', 'old_path') };
const diff = { files: [file, { ...file, patch: `@@ -0,0 +1 @@\n+${EVIL.replace('\n', '\n+')}\n` }], truncated: true };
const decisions = [
  { kind: 'tool', tool: EVIL, input: { [EVIL]: EVIL, nested: [EVIL] } },
  { kind: 'question', questions: [{ question: EVIL, options: [evil('label', 'description')] }] },
  { kind: 'review', sha: candidate.sha, ...evil('url', 'branch', 'fast_forward') },
  { kind: 'trouble', detail: EVIL },
].map((subject) => ({ id: 'd', task: 't', created_at: at, options: [], ...evil('title', 'task_title'), ...subject }));
const task = {
  id: 't',
  state: 'needs_you',
  runs: [],
  created_at: at,
  updated_at: at,
  candidate,
  decisions,
  ...evil('title', 'prompt', 'summary', 'repository', 'branch', 'target_branch', 'model'),
};
const EVENT_TYPES = ['message.sent', 'agent.text', 'agent.tool_call', 'agent.tool_result', 'notice', 'push.finished'];

afterEach(() => {
  delete process.stdout.isTTY;
  delete process.stdout.columns;
});

test.each([
  ['a list of tasks', () => listTasks([task])],
  ['a task', () => describeTaskDetail(task)],
  ['the next steps', () => describeNextSteps(task)],
  ['a candidate', () => describeCandidate(candidate, diff)],
  ['a patch', () => describePatch(diff)],
  ['an answer', () => describeAnswers({ status: 'answered', answer: { answers: [EVIL], via: 'cli' } })],
  ...decisions.map((decision) => [`a ${decision.kind} Decision`, () => describeDecision(decision, {})]),
  ...EVENT_TYPES.map((type) => [
    type,
    () => describeEvent({ type, at, data: evil('text', 'tool', 'summary', 'branch') }),
  ]),
])('untrusted text in %s is shown, but neither acts on the terminal nor starts a line', (_, render) => {
  const text = render().join('\n');
  expect(text).toContain('FORGED');
  expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e\u2028]/u);
  expect(text).not.toMatch(/^\s*FORGED/m);
});

test('on a terminal a long line stays behind its bar, and loses nothing', () => {
  Object.assign(process.stdout, { isTTY: true, columns: 40 });
  const text = `${'word '.repeat(20)}${' '.repeat(50)}Check passed${'🙂'.repeat(41)}`;
  const lines = quote(text);
  expect(lines.filter((line) => line.length > 40 || !line.startsWith('  │ ') || !line.isWellFormed())).toEqual([]);
  expect(lines.map((line) => line.slice(4)).join('')).toBe(text);
});

test('a quotation says how much it leaves out, and at which end', () => {
  expect(quote('a\nb\nc\n', { keep: 1 })).toEqual(['  │ a', '  … 2 more lines']);
  expect(quote('a\nb\nc\n', { keep: -2 })).toEqual(['  … 1 more line', '  │ b', '  │ c']);
});

test('a table lines up its columns', () => {
  expect(
    table(
      ['ID', 'NAME'],
      [
        ['a', 'first'],
        ['long', 'x'],
      ],
    ),
  ).toEqual(['ID    NAME', 'a     first', 'long  x']);
});

test('a review names what the diff does not show', () => {
  const text = describeCandidate({ ...candidate, intermediate_files: ['dump.sql'] }, diff).join('\n');
  expect(text).toMatch(/Warning: .*does not show: dump\.sql/);
  expect(text).toMatch(/Warning: The diff is too large/);
  expect(text).toMatch(/Warning: Possible secret/);
});
