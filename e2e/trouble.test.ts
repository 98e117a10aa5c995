import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { bash, says, write } from './model.fixture.ts';
import { Product, UNASKED } from './product.fixture.ts';
import { agentProcess, parentOf } from './sandbox.fixture.ts';

let whr;
beforeAll(async () => {
  whr = await Product.ready();
  await whr.addRepository('app', undefined, UNASKED);
});
afterEach(() => {
  whr.model.intercept = undefined;
  whr.configure((config) => Object.assign(config, { auto_fix_rounds: undefined, environment: undefined }));
});
afterAll(() => whr?.dispose());

const noAutoFix = () => whr.configure((config) => Object.assign(config, { auto_fix_rounds: 0 }));
const changedFiles = async (task) => (await whr.json(['diff', task.id])).files.map(({ path }) => path);

test.each([
  ['agent', 'The agent crashed', (pid) => pid],
  ['guest', "The agent's sandbox was lost", parentOf],
])('a crashed %s becomes a Decision, and the work is kept', async (what, title, victimOf) => {
  whr.model.on(new RegExp(`crash the ${what}`), write('kept.md', 'x\n'), bash('node -p 0'));
  const task = await whr.run('app', `crash the ${what}`);
  const prompt = await whr.decision(task, 'tool');
  process.kill(victimOf(agentProcess(whr, task)), 'SIGKILL');

  const { decisions } = await whr.until(task, (detail) => detail.decisions[0]?.kind === 'trouble');
  expect(decisions).toMatchObject([{ cause: 'agent', title }]);
  expect((await whr.whr(['approve', prompt.id])).code).toBe(5);
  whr.model.on(new RegExp(`crash the ${what}`), says('Recovered.'));
  await whr.json(['answer', decisions[0].id, 'retry']);
  await whr.decision(task, 'review');
  expect(await changedFiles(task)).toEqual(['kept.md']);
});

test.each([
  [401, 'The provider refused the model key', 'whr key set anthropic'],
  [400, 'A model request failed', 'The provider says no to [redacted]'],
])('a model error %i becomes a Decision that can be retried', async (status, title, detail) => {
  whr.model.intercept = (response) => {
    const error = { type: 'invalid_request_error', message: `The provider says no to ${whr.key}` };
    return response
      .writeHead(status, { 'content-type': 'application/json' })
      .end(JSON.stringify({ type: 'error', error }));
  };
  whr.model.on(/meet a model error/, write('after.md', 'x\n'), says('Done.'));
  const task = await whr.run('app', 'meet a model error');
  const trouble = await whr.decision(task, 'trouble');
  expect(trouble).toMatchObject({ cause: 'model', title, detail: expect.stringContaining(detail) });

  whr.model.intercept = undefined;
  await whr.json(['answer', trouble.id, 'retry']);
  await whr.decision(task, 'review');
});

test('a failed check goes back to the agent, whose leftovers cannot make it pass', async () => {
  const check = 'test -f proof || { echo "proof is missing" > /dev/stderr; exit 3; }';
  await whr.addRepository('checked', { '.gitignore': 'proof\n' }, { check, ...UNASKED });
  whr.model.on(/fail the check once/, write('proof', 'x\n'), write('work.md', 'x\n'), says('Done.'));
  whr.model.on(/exited with 3:\nproof is missing/, bash('git add --force proof'), says('Mended.'));
  const task = await whr.run('checked', 'fail the check once');

  const { candidate, runs } = await whr.until(task, 'in_review');
  expect(runs).toHaveLength(2);
  expect(candidate.check.status).toBe('passed');
});

test('a check that the agent cannot mend in two rounds becomes a Decision, and can be reviewed anyway', async () => {
  await whr.addRepository('hopeless', undefined, {
    setup: 'echo ready > /tmp/set-up',
    check: 'cat /tmp/set-up; false',
  });
  whr.model.on(/fail the check for good/, write('work.md', 'x\n'), says('Done.'));
  whr.model.on(/exited with 1:\nready/, says('I cannot.'));
  const task = await whr.run('hopeless', 'fail the check for good');
  const trouble = await whr.decision(task, 'trouble');
  expect(trouble.cause).toBe('check');
  expect((await whr.show(task)).runs).toHaveLength(3);

  await whr.json(['answer', trouble.id, 'review']);
  expect((await whr.until(task, 'in_review')).candidate.check).toMatchObject({ status: 'failed', exit_code: 1 });
});

test('a check that never ends fails at the time limit', async () => {
  await whr.addRepository('endless', undefined, { check: 'echo started; sleep 600' });
  whr.configure((config) => Object.assign(config, { auto_fix_rounds: 0, environment: { command_minutes: 0.1 } }));
  whr.model.on(/meet an endless check/, write('work.md', 'x\n'), says('Done.'));
  const trouble = await whr.decision(await whr.run('endless', 'meet an endless check'), 'trouble');
  expect(trouble).toMatchObject({ cause: 'check', detail: expect.stringMatching(/started\n[\s\S]*command_minutes/) });
});

test('a set-up that the work breaks is named as what failed', async () => {
  noAutoFix();
  await whr.addRepository('fragile', undefined, { setup: 'test ! -e work.md', check: 'true' });
  whr.model.on(/break the set-up/, write('work.md', 'x\n'), says('Done.'));
  expect((await whr.decision(await whr.run('fragile', 'break the set-up'), 'trouble')).detail).toBe(
    'test ! -e work.md exited with 1:',
  );
});

test('a failing set-up is reported before any model request', async () => {
  await whr.addRepository('unready', undefined, { setup: 'echo "no $TOOL"; exit 9', env: { TOOL: 'compiler' } });
  const trouble = await whr.decision(await whr.run('unready', 'never get started'), 'trouble');
  expect(trouble).toMatchObject({ cause: 'workspace', detail: expect.stringContaining('exited with 9:\nno compiler') });
  expect(whr.model.heard('never get started')).toBeUndefined();
});

test('a conflict that the agent does not resolve becomes a Decision, and rework can mend it', async () => {
  const resolve =
    'git rebase origin/main; echo both > README.md; git add README.md; GIT_EDITOR=true git rebase --continue';
  const remote = await whr.addRepository('clash', undefined, UNASKED);
  const clash = () => remote.commit({ 'README.md': 'colleague\n' }) && bash('echo agent > README.md');
  whr.model.on(/^run into a conflict/, clash, says('Done.'));
  whr.model.on(/Run git rebase origin\/main/, says('I would rather not.'));
  whr.model.on(/keep both sides/, bash(resolve), says('Resolved.'));
  const task = await whr.run('clash', 'run into a conflict');
  const trouble = await whr.decision(task, 'trouble');
  expect(trouble).toMatchObject({ cause: 'conflict', detail: expect.stringContaining('README.md') });

  await whr.json(['answer', trouble.id, 'rework', '--reason', 'keep both sides']);
  const { sha } = await whr.approve(task, 'review');
  await whr.until(task, 'published');
  expect(remote.git('show', `${sha}:README.md`)).toBe('both');
  expect(remote.git('rev-parse', `${sha}^`)).toBe(remote.refs().main);
});

test('a bundle that breaks a limit becomes a Decision, and cancelling keeps the workspace that cannot be saved', async () => {
  noAutoFix();
  whr.model.on(
    /make too many commits/,
    bash('for n in $(seq 251); do git commit -q --allow-empty -m $n; done'),
    says('Done.'),
  );
  const task = await whr.run('app', 'make too many commits');
  const trouble = await whr.decision(task, 'trouble');
  expect(trouble).toMatchObject({ cause: 'bundle', detail: expect.stringContaining('250') });

  await whr.json(['answer', trouble.id, 'cancel']);
  await expect.poll(async () => JSON.stringify(await whr.events(task))).toContain('The workspace is kept');
});

test('a secret in a commit is held back, even if a later commit removes it', async () => {
  noAutoFix();
  const leak = `node -p '"ghp_" + "a1".repeat(18)' > token; git add token; git commit -qm Add; git rm -q token; git commit -qm Remove`;
  whr.model.on(/leak a token/, bash(leak), says('Done.'));
  const task = await whr.run('app', 'leak a token');
  expect(await whr.decision(task, 'trouble')).toMatchObject({
    cause: 'secret',
    detail: expect.stringContaining('GitHub token: token'),
  });
  expect((await whr.show(task)).candidate.intermediate_files).toEqual(['token']);
});

test('a refused push becomes a Decision, and the same approval serves the retry', async () => {
  const remote = await whr.addRepository('guarded');
  const hook = join(remote.path, 'hooks/pre-receive');
  writeFileSync(hook, '#!/bin/sh\necho closed for the weekend\nexit 1\n', { mode: 0o755 });
  whr.model.on(/meet a closed remote/, write('work.md', 'x\n'), says('Done.'));
  const task = await whr.run('guarded', 'meet a closed remote');
  const { sha } = await whr.approve(task, 'review');
  const trouble = await whr.decision(task, 'trouble');
  expect(trouble).toMatchObject({ cause: 'push', detail: expect.stringContaining('closed for the weekend') });

  rmSync(hook);
  await whr.json(['answer', trouble.id, 'retry']);
  await whr.until(task, 'published');
  expect(remote.refs()[task.branch]).toBe(sha);
});

test('without the bot key nothing is offered, until the key is back', async () => {
  const key = join(whr.home, 'secrets/bot_ed25519');
  renameSync(key, `${key}.away`);
  whr.model.on(/miss the key/, write('work.md', 'x\n'), says('Done.'));
  const task = await whr.run('app', 'miss the key');
  const trouble = await whr.decision(task, 'trouble').finally(() => renameSync(`${key}.away`, key));
  expect(trouble.detail).toContain('signing key');

  await whr.json(['answer', trouble.id, 'retry']);
  await whr.decision(task, 'review');
});

test('a conversation that is gone is said to be, and a retry starts a new one on the same work', async () => {
  whr.model.on(/lose the conversation/, write('work.md', 'x\n'), says('Done.'));
  const task = await whr.run('app', 'lose the conversation');
  const review = await whr.decision(task, 'review');
  rmSync(join(whr.home, 'workspaces', task.id, 'home/.claude/projects'), { recursive: true });
  await whr.json(['reject', review.id, '--reason', 'add the missing part']);
  const trouble = await whr.decision(task, 'trouble');
  expect(trouble.title).toBe("The agent's conversation is lost");

  whr.model.on(
    /conversation is lost[\s\S]*lose the conversation[\s\S]*add the missing part/,
    write('more.md', 'x\n'),
    says('Done.'),
  );
  await whr.json(['answer', trouble.id, 'retry']);
  await whr.decision(task, 'review');
  expect(await changedFiles(task)).toEqual(['more.md', 'work.md']);
});
