import { afterAll, beforeAll, expect, test } from 'vitest';
import { bash, says, write } from './model.fixture.ts';
import { Product } from './product.fixture.ts';

let whr;

beforeAll(async () => {
  whr = await Product.ready();
  await whr.addRepository('app', { 'package.json': '{ "scripts": { "test": "node --test" } }\n' });
  await whr.addRepository(
    'guarded',
    { '.env': 'hidden-words\n', 'README.md': 'Hello\n' },
    {
      allow_bypass_permissions: true,
      denied_paths: ['.env'],
      denied_commands: ['whoami *'],
      asked_commands: ['uname *'],
    },
  );
});
afterAll(() => whr?.dispose());

const call = (tool, input) => ({ calls: [{ tool, input }] });
/** Claude Code names it to the model once it is in plan mode. */
const planFile = () => /\/home\/agent\/\.claude\/plans\/[\w-]+\.md/.exec(whr.model.requests.at(-1).body)?.[0];
const resultsOf = async (task) =>
  (await whr.events(task)).filter(({ type }) => type === 'agent.tool_result').map(({ data }) => data);

/** Waits for the turn's end, with no Decision on the way. */
async function finished(task) {
  const detail = await whr.until(
    task,
    ({ activity, decisions }) => activity === 'awaiting_message' || decisions.length > 0,
  );
  expect(detail.decisions).toEqual([]);
}

test('an ordinary edit, test and commit cycle asks only about the push', async () => {
  whr.model.on(
    /Add a test/,
    bash('mkdir -p test && cd test && ls -la'),
    write('test/a.test.js', "require('node:test').test('adds', () => {});\n"),
    call('Edit', { file_path: '/workspace/test/a.test.js', old_string: 'adds', new_string: 'sums' }),
    bash("grep -rn sums test/*.js && sed -n '1,5p' package.json"),
    bash('CI=1 node --test 2>&1 | tail -50'),
    bash(`git add -A && git commit -m "$(cat <<'EOF'\nTest \`sums\`\n\nIt wasn't tested.\nEOF\n)"`),
    says('Done'),
  );
  const task = await whr.run('app', 'Add a test');
  await whr.decision(task, 'review');
  expect((await resultsOf(task)).filter(({ failed }) => failed)).toEqual([]);
  expect((await whr.show(task)).candidate.commits).toMatchObject([{ subject: 'Test `sums`' }]);
});

test('an answer holds once, for the task, or always until it is revoked', async () => {
  const [once, forTask, always] = ['node -p 1', 'node -p 2', 'node -p 3'];
  whr.model.on(/Count/, ...[once, once, forTask, forTask, always, always].map((line) => bash(line)), says('Done'));
  const task = await whr.run('app', 'Count');
  for (const [line, option] of [
    [once, 'approve'],
    [once, 'reject'],
    [forTask, 'task'],
    [always, 'always'],
  ]) {
    const decision = await whr.decision(task, 'tool');
    expect(decision).toMatchObject({ reason: `${line}: No rule allows it.`, rules: [line] });
    await whr.json(['answer', decision.id, option]);
  }
  await finished(task);
  expect((await resultsOf(task)).map(({ text, failed }) => !failed && text.trim())).toEqual([
    '1',
    false,
    '2',
    '2',
    '3',
    '3',
  ]);

  const explain = async (line) =>
    JSON.parse((await whr.whr(['--json', 'policy', 'explain', '--repo', 'app', '--', line])).stdout);
  expect([await explain(forTask), await explain(always)]).toMatchObject([{ verdict: 'ask' }, { verdict: 'auto' }]);
  await whr.json(['policy', 'revoke', (await explain(always)).parts[0].rule.id]);
  expect(await explain(always)).toMatchObject({ verdict: 'ask' });
});

test('under bypassPermissions, deny and ask rules hold: through a link, for unprompted tools and in a subagent', async () => {
  whr.model.on(/Look as a subagent/, bash('cat .env'), ({ results }) => says(`It got: ${results[0].text}`));
  whr.model.on(
    /Look around/,
    bash(`node -e "fs.symlinkSync('/workspace/.env', '/tmp/link')" && echo "at $HOME"`),
    bash('cat /tmp/link'),
    call('Read', { file_path: '/tmp/link' }),
    bash('whoami'),
    call('Agent', { description: 'Look', prompt: 'Look as a subagent', subagent_type: 'general-purpose' }),
    bash('uname'),
    says('Done'),
  );
  const task = await whr.run('guarded', 'Look around', '--mode', 'bypassPermissions');
  expect(await whr.approve(task, 'tool')).toMatchObject({ title: 'Bash: uname', rules: [] });
  await finished(task);
  const denials = (await whr.events(task)).filter(({ type }) => type === 'tool.denied');
  expect(denials.map(({ data }) => data.call)).toEqual(['cat /tmp/link', '/tmp/link', 'whoami', 'cat .env']);
  expect(whr.model.heard('at /home/agent')).toBeDefined();
  expect(whr.model.heard('hidden-words')).toBeUndefined();
});

test.each(['plan', 'auto'])('deny and ask rules hold in %s mode', async (mode) => {
  whr.model.on(/Read on/, call('Read', { file_path: '/workspace/.env' }), bash('uname'), says('Done'));
  const task = await whr.run('guarded', 'Read on', '--mode', mode);
  await whr.approve(task, 'tool');
  await finished(task);
  expect(await resultsOf(task)).toMatchObject([
    { text: expect.stringContaining('rules deny this') },
    { failed: false },
  ]);
});

test('a mode change reaches the live run and keeps its conversation', async () => {
  whr.model.on(/Make files/, bash('touch /tmp/a'), bash('touch /tmp/b'), bash('ls /tmp/a /tmp/b'), says('Done'));
  const task = await whr.run('app', 'Make files', '--mode', 'manual');
  const decision = await whr.decision(task, 'tool');
  await whr.json(['mode', task.id, 'acceptEdits']);
  await whr.json(['approve', decision.id]);
  await finished(task);
  expect((await resultsOf(task)).map(({ failed }) => failed)).toEqual([false, false, false]);
  expect(await whr.show(task)).toMatchObject({ mode: 'acceptEdits', runs: [{ state: 'stopped' }] });
});

test('a live run can enter plan mode, which approving its plan ends', async () => {
  whr.model.on(
    /Plan it/,
    write('early.txt', 'a'),
    () => call('Write', { file_path: planFile(), content: 'Write a file' }),
    call('ExitPlanMode', {}),
    write('late.txt', 'a'),
    says('Done'),
  );
  const task = await whr.run('app', 'Plan it', '--mode', 'manual');
  const early = await whr.decision(task, 'tool');
  await whr.json(['mode', task.id, 'plan']);
  await whr.json(['reject', early.id]);
  expect(await whr.approve(task, 'tool')).toMatchObject({ tool: 'ExitPlanMode', input: { plan: 'Write a file' } });
  await whr.decision(task, 'review');
  expect((await whr.json(['diff', task.id])).files).toMatchObject([{ path: 'late.txt' }]);
  expect(await whr.show(task)).toMatchObject({ mode: 'acceptEdits' });
});
