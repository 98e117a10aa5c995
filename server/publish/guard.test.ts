import { readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { beforeEachGit, newOrigin, signal } from '../git/git.fixture.ts';
import { insertTask } from '../repositories/repositories.fixture.ts';
import { makeKey } from '../secrets/bot-key.fixture.ts';
import { canonicalJson, sha256 } from '../secrets/hashing.ts';
import { candidates, decisions, events, receipts, tasks } from '../store/schema.ts';
import { pushApproved } from './guard.ts';
import { openProject } from './publish.fixture.ts';

/** A task whose candidate is ready. With `prototype`, an approval also fast-forwards `develop`. */
async function openTask({ prototype = false } = {}) {
  const project = await openProject();
  const { store, config, origin, agent, targetSha } = project;
  const { db } = store;
  const configure = (settings) => config.saveRepository({ name: 'project', url: origin.dir, ...settings });
  const setTask = (values) => db.update(tasks).set(values).run();
  const createdAt = new Date().toISOString();
  insertTask(store, { targetSha });
  if (prototype) {
    origin.git('branch', 'develop');
    configure({ workflow: 'prototype', integration_branch: 'develop' });
    setTask({ workflow: 'prototype', targetBranch: 'develop' });
  }
  const offer = (sha) => {
    const lists = { commits: [], intermediateFiles: [], secrets: [] };
    db.insert(candidates)
      .values({ taskId: 't1', sha, baseSha: targetSha, createdAt, ...lists })
      .run();
    setTask({ workSha: sha });
    return sha;
  };
  agent.commit({ a: '1' });
  const sha = offer((await project.prepare()).sha);

  let count = 0;
  /** Records an approval of the task as it stands. Each argument alters one part of the record. */
  const approve = ({ row = {}, subject = {}, answer = {}, audit = {} } = {}) => {
    const task = db.select().from(tasks).get();
    const id = `d${9 - count++}`;
    const what = { kind: 'review', sha: task.workSha, branch: task.branch };
    const how = { option: 'approve', via: 'cli', ...answer };
    const review = { ...what, url: origin.dir, fast_forward: prototype ? 'develop' : null, ...subject };
    const decision = { id, taskId: 't1', status: 'answered', title: 'Ready to push?', options: [], createdAt };
    db.insert(decisions)
      .values({ ...decision, subject: review, answer: how, ...row })
      .run();
    const digests = { subject: `sha256:${sha256(canonicalJson(review))}`, receipt: null };
    const data = { decision: id, ...what, ...how, ...digests, repository: 'project', ...audit };
    if (audit) project.events.audit('decision.answered', 'cli:test', data, 't1');
    return data;
  };
  const push = () => pushApproved(project, 't1', signal);
  const expectRefusal = async (reason, pushing = push) => {
    const before = origin.refs();
    await expect(pushing()).rejects.toThrow(reason);
    expect(origin.refs()).toBe(before);
    expect(project.audited().map(({ type }) => type)).not.toContain('push.started');
  };
  return { ...project, db, sha, configure, setTask, offer, approve, push, expectRefusal };
}

test('pushes exactly the approved commit to its branch, audits that, and can be repeated', async () => {
  const { approve, push, origin, sha, targetSha, verify, audited } = await openTask();
  const { decision } = approve();
  expect([await push(), await push()]).toEqual(['pushed', 'pushed']);
  expect(origin.refs()).toBe(`refs/heads/agent/t1-fix ${sha}\nrefs/heads/trunk ${targetSha}`);
  verify(origin, sha);
  expect(audited().at(-1)).toMatchObject({ type: 'push.started', task: 't1', data: { decision, sha } });
});

test("takes a passkey's approval only with its receipt", async () => {
  const { approve, push, expectRefusal, db } = await openTask();
  const { decision } = approve({ answer: { via: 'passkey' }, audit: { receipt: `sha256:${sha256('{}')}` } });
  await expectRefusal('has no receipt');
  db.insert(receipts).values({ decisionId: decision, receipt: '{"other":1}' }).run();
  await expectRefusal('audit log does not hold');
  db.update(receipts).set({ receipt: '{}' }).run();
  expect(await push()).toBe('pushed');
});

test('the newest review must approve this very push, and the audit log must agree', async () => {
  const { approve, expectRefusal, targetSha, db, push } = await openTask();
  await expectRefusal('has had no review');
  approve();
  for (const [record, reason] of [
    [{ row: { status: 'open', answer: null } }, 'not approved'],
    [{ row: { status: 'superseded' } }, 'not approved'],
    [{ answer: { option: 'reject' } }, 'not approved'],
    [{ answer: { via: 'web' } }, 'neither the CLI nor a passkey'],
    [{ subject: { sha: targetSha } }, `approval is for ${targetSha}`],
    [{ subject: { branch: 'agent/other' } }, 'for the branch agent/other'],
    [{ subject: { fast_forward: 'trunk' } }, 'does not allow fast-forwarding'],
    [{ audit: null }, 'audit log does not hold'],
    ...['decision', 'option', 'via', 'sha', 'branch', 'repository', 'subject'].map((key) => [
      { audit: { [key]: 'x' } },
      'audit log',
    ]),
  ]) {
    approve(record);
    await expectRefusal(reason);
  }
  const data = JSON.stringify(approve({ audit: null }));
  db.insert(events).values({ at: '', tier: 'audit', type: 'decision.answered', task: 't1', actor: 'x', data }).run();
  await expectRefusal('audit log does not hold');

  approve();
  approve({ row: { subject: { kind: 'trouble', cause: 'push', detail: '' } }, answer: { option: 'retry' } });
  expect(await push()).toBe('pushed');
});

test('the task must be ready to push', async () => {
  const { approve, expectRefusal, setTask, db } = await openTask();
  const ready = db.select().from(tasks).get();
  for (const [values, reason] of [
    [{ step: 'review' }, 'at the step "review"'],
    [{ paused: true }, 'is paused'],
    [{ state: 'cancelled' }, 'is cancelled'],
    [{ workflow: 'loose' }, 'stored workflow "loose" is unknown'],
    [{ branch: 'release' }, 'not under agent/'],
    [{ workSha: 'f'.repeat(40) }, 'not a candidate'],
  ]) {
    setTask({ ...ready, ...values });
    approve();
    await expectRefusal(reason);
  }
});

test('the config must still allow the push, to the same URL', async () => {
  const { approve, expectRefusal, configure } = await openTask();
  approve();
  configure({ url: newOrigin().origin.dir });
  await expectRefusal('URL of project has changed');
  configure({ policy: { push_agent_branch: 'forbid' } });
  await expectRefusal('forbids push_agent_branch');
});

test('a pause while the forge is asked still stops the push', async () => {
  const { approve, expectRefusal, setTask, push } = await openTask();
  approve();
  await expectRefusal('is paused', () => {
    const pushing = push();
    setTask({ paused: true });
    return pushing;
  });
});

test('never pushes to the default branch, nor while the forge does not name it', async () => {
  const { approve, expectRefusal, origin, push, audited } = await openTask();
  approve();
  origin.git('branch', '-m', 'trunk', 'agent/t1-fix');
  await expectRefusal('is now the default branch');
  origin.git('symbolic-ref', 'HEAD', 'refs/heads/gone');
  await expectRefusal('default branch of');
  renameSync(origin.dir, `${origin.dir}.away`);
  await expect(push()).rejects.toThrow('does not exist');
  expect(audited().at(-1).type).toBe('decision.answered');
});

test("every commit must carry the bot's signature, and its key must be there", async () => {
  const { approve, expectRefusal, offer, agent, mirror, botKey, sha, setTask } = await openTask();
  const commitSignedBy = async (key, parent) => {
    const signing = ['-c', 'gpg.format=ssh', '-c', `user.signingKey=${key}`];
    const commit = agent.git(...signing, 'commit-tree', '-S', '-p', parent, '-m', 'Signed', 'HEAD^{tree}');
    await mirror.takeWork('t1', join(agent.dir, '.git'), commit, signal);
    return commit;
  };
  offer(await commitSignedBy(botKey.file(), 'HEAD'));
  approve();
  await expectRefusal(`${agent.git('rev-parse', 'HEAD')} is not signed`);
  const foreign = offer(await commitSignedBy(makeKey(), 'HEAD~'));
  approve();
  await expectRefusal(`${foreign} is not signed`);
  setTask({ workSha: sha });
  approve();
  rmSync(botKey.file());
  await expectRefusal('is missing');
});

test('a prototype fast-forwards its integration branch too, and a repeat finds that done', async () => {
  const { approve, push, origin, sha, targetSha, human, publish } = await openTask({ prototype: true });
  approve();
  expect(await push()).toBe('pushed');
  expect(origin.git('rev-parse', 'agent/t1-fix', 'develop', 'trunk').split('\n')).toEqual([sha, sha, targetSha]);
  human.git('pull', '-q', origin.dir, 'develop');
  const later = publish({ b: '1' }, 'develop');
  expect(await push()).toBe('pushed');
  expect(origin.git('rev-parse', 'develop')).toBe(later);
});

test('a fast-forward needs the prototype workflow then and now, and a branch that is not the default', async () => {
  const { approve, expectRefusal, configure, setTask, origin } = await openTask({ prototype: true });
  approve();
  configure({ workflow: 'integration' });
  await expectRefusal('does not allow fast-forwarding');
  configure({ workflow: 'prototype' });
  setTask({ workflow: 'published' });
  await expectRefusal('does not allow fast-forwarding');
  setTask({ workflow: 'prototype', targetBranch: 'other' });
  await expectRefusal("not both the task's target and the integration_branch");
  setTask({ targetBranch: 'develop' });
  configure({ integration_branch: 'other' });
  await expectRefusal("not both the task's target and the integration_branch");
  configure({ integration_branch: 'develop', policy: { fast_forward_branch: 'forbid' } });
  await expectRefusal('does not allow fast-forwarding');
  configure({ policy: {} });
  origin.git('symbolic-ref', 'HEAD', 'refs/heads/develop');
  await expectRefusal('develop is now the default branch');
});

test('pushes nothing when the integration branch has moved, even at the last moment', async () => {
  const { approve, push, origin, publish, targetSha } = await openTask({ prototype: true });
  approve();
  const moved = publish({ b: '1' }, 'develop');
  const before = origin.refs();
  expect(await push()).toBe('target_moved');
  origin.git('branch', '-f', 'develop', targetSha);
  beforeEachGit(`case "$*" in *--atomic*) echo ${moved} > ${origin.dir}/refs/heads/develop;; esac`);
  expect(await push()).toBe('target_moved');
  expect(origin.refs()).toBe(before);
});

test('does not bring back commits that were taken off the integration branch', async () => {
  const task = await openTask({ prototype: true });
  const targetSha = task.publish({ regretted: '1' }, 'develop');
  await task.forge().fetchBranch('develop', signal);
  task.agent.git('pull', '-q', '--rebase', 'origin', 'develop');
  task.offer((await task.prepare({ targetSha })).sha);
  task.setTask({ targetSha });
  task.approve();
  task.origin.git('branch', '-f', 'develop', task.first);
  expect(await task.push()).toBe('target_moved');
});

test('nothing but the guard makes an ApprovedPush', () => {
  const server = join(import.meta.dirname, '..');
  const makers = readdirSync(server, { recursive: true })
    .filter((file) => file.endsWith('.ts') && !file.endsWith('.test.ts'))
    .filter((file) => /as ApprovedPush\b/.test(readFileSync(join(server, file), 'utf8')));
  expect(makers).toEqual(['publish/guard.ts']);
});
