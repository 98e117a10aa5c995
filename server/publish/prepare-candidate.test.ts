import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { signal, writeScript } from '../git/git.fixture.ts';
import { makeKey, openBotKey } from '../secrets/bot-key.fixture.ts';
import { BundleError } from './bundle-error.ts';
import { openProject, streamOf } from './publish.fixture.ts';
import { saveWork } from './save-work.ts';
import { withTrailers } from './signatures.ts';

const TRAILERS = 'Workharbor-Agent: claude\nWorkharbor-Task: t1';

test('signs each commit as the bot, keeps its tree, and lets only the result into the mirror', async () => {
  const { agent, prepare, kept, mirror, verify, targetSha, scratchFolder } = await openProject();
  agent.commit({ a: '1' }, 'First\n\nWhy.');
  const head = agent.commit({ b: '2' }, 'Second');
  const prepared = await prepare();

  expect(prepared).toMatchObject({ baseSha: targetSha, intermediateFiles: [], secrets: [] });
  expect(prepared.commits).toMatchObject([
    { subject: 'First', message: `First\n\nWhy.\n\n${TRAILERS}`, author: 'Workharbor <bot@whr.invalid>' },
    { subject: 'Second', sha: prepared.sha },
  ]);
  verify(kept, ...prepared.commits.map(({ sha }) => sha));
  expect(kept.git('log', '-1', '--format=%T %cn %ce %ct %at', mirror.workRef('t1'))).toBe(
    `${agent.git('rev-parse', 'HEAD^{tree}')} Workharbor bot@whr.invalid 1700000000 1700000000`,
  );
  expect(() => kept.git('cat-file', '-e', head)).toThrow();
  expect(kept.git('fsck', '--strict', '--unreachable')).toBe('');
  expect(readdirSync(scratchFolder)).toEqual([]);
});

test('a retry gives the same commit, and every candidate stays reachable', async () => {
  const { agent, prepare, kept, mirror } = await openProject();
  agent.commit({ a: '1' });
  const first = await prepare();
  expect(await prepare()).toEqual(first);
  const later = await prepare({ signingTime: 1_700_000_001, author: { name: 'Zoë', email: 'zoe@example.test' } });
  expect(later.commits[0].author).toBe('Zoë <zoe@example.test>');
  expect(await mirror.workSha('t1')).toBe(later.sha);
  expect(kept.git('rev-list', '--all')).toContain(first.sha);
});

test.each([
  ['Fix\n\nWorkharbor-Task: other\n workharbor-agent : human\n', `Fix\n\n${TRAILERS}\n`],
  ['Fix\n\nCloses: 12\nWorkharbor-Task: other', `Fix\n\nCloses: 12\n${TRAILERS}\n`],
  ['fix: a subject is no trailer', `fix: a subject is no trailer\n\n${TRAILERS}\n`],
  [`Fix\n# ${'-'.repeat(24)} >8 ${'-'.repeat(24)}\nMore`, `Fix\nMore\n\n${TRAILERS}\n`],
  ['', `Commit without a message\n\n${TRAILERS}\n`],
])('only the true trailers end %j', (message, expected) => {
  expect(withTrailers(message, { id: 't1', agent: 'claude' })).toBe(expected);
});

test('turns a message in another encoding into UTF-8', async () => {
  const { agent, prepare } = await openProject();
  agent.git('config', 'i18n.commitEncoding', 'ISO-8859-1');
  agent.commit({ a: '1' }, Buffer.from('Café', 'latin1'));
  expect((await prepare()).commits[0].subject).toBe('Café');
});

test('a later round keeps the last candidate and lists every unpushed commit', async () => {
  const { agent, prepare, adopt } = await openProject();
  agent.commit({ a: '1' });
  const first = await prepare();
  adopt();
  const round = { previousSha: first.sha, signingTime: 1_800_000_000 };
  expect(await prepare(round)).toEqual(first);
  agent.commit({ a: '2' });
  const second = await prepare(round);
  expect(second.commits.map(({ sha }) => sha)).toEqual([first.sha, second.sha]);
});

test("signs the last candidate anew after the bot's key has changed", async () => {
  const project = await openProject();
  project.agent.commit({ a: '1' });
  const first = await project.prepare();
  project.adopt();
  const second = await project.prepare({ previousSha: first.sha, botKey: await openBotKey(project, makeKey()) });
  expect(second.commits.map(({ sha }) => sha)).toEqual([second.sha]);
  expect(second.sha).not.toBe(first.sha);
});

test('signs a merge of the moved target, leaves both sides as they are, and counts its own changes', async () => {
  const { agent, prepare, adopt, publish, forge, kept, verify } = await openProject();
  agent.commit({ a: '1' });
  const pushedSha = (await prepare()).sha;
  adopt();
  const targetSha = publish({ theirs: '1' });
  await forge().fetchBranch('trunk', signal);
  agent.git('fetch', '-q');
  agent.git('merge', '--no-commit', targetSha);
  agent.commit({ slipped: 'in' }, 'Merge');
  agent.commit({ slipped: null });

  const { commits, baseSha, intermediateFiles } = await prepare({ targetSha, pushedSha });
  expect([commits.length, baseSha, intermediateFiles]).toEqual([2, targetSha, ['slipped']]);
  expect(kept.git('log', '-1', '--format=%P', commits[0].sha)).toBe(`${pushedSha} ${targetSha}`);
  verify(kept, commits[0].sha);
});

test('names the files that the diff does not show', async () => {
  const { agent, prepare } = await openProject({ restored: 'old', removed: 'old', plain: 'old' });
  agent.commit({ 'tmp/résumé 1.md': 'x', restored: 'new', removed: 'new', shown: '1' });
  agent.commit({ 'tmp/résumé 1.md': null, restored: 'old', removed: null, plain: null, shown: '2' });
  expect((await prepare()).intermediateFiles).toEqual(['removed', 'restored', 'tmp/résumé 1.md']);
});

test('demands a head that builds on what is pushed, and on the target where asked', async () => {
  const { agent, prepare, publish, forge, bundleOf, first } = await openProject();
  agent.commit({ a: '1' });
  const pushedSha = (await prepare()).sha;
  const bytes = bundleOf(first);
  await expect(prepare({ bytes, pushedSha })).rejects.toThrow(`does not build on ${pushedSha}`);

  const targetSha = publish({ theirs: '1' });
  await forge().fetchBranch('trunk', signal);
  await expect(prepare({ bytes, targetSha })).rejects.toThrow(`does not include ${targetSha}`);
  expect((await prepare({ bytes, targetSha, requireTarget: false })).baseSha).toBe(first);

  agent.git('checkout', '-q', '--orphan', 'alone');
  agent.commit({});
  await expect(prepare({ requireTarget: false })).rejects.toThrow('shares no history');
});

test('returns nothing when nothing is unpushed', async () => {
  const { agent, prepare, mirror } = await openProject();
  expect(await prepare({ bytes: agent.bytes(['bundle', 'create', '-', 'HEAD']) })).toBeUndefined();
  expect(await mirror.workSha('t1')).toBeUndefined();
});

test("a missing key stops it, and is not the bundle's fault", async () => {
  const { agent, prepare, botKey } = await openProject();
  agent.commit({ a: '1' });
  rmSync(botKey.file());
  const error = await prepare().catch((thrown) => thrown);
  expect(error.message).toContain('is missing');
  expect(error).not.toBeInstanceOf(BundleError);
});

test("runs nothing that the agent's clone sets up, and keeps gitlinks and LFS pointers", async () => {
  const { agent, prepare, bundleOf, targetSha, kept, home } = await openProject();
  agent.git('update-index', '--add', '--cacheinfo', `160000,${'1'.repeat(40)},lib`);
  agent.commit({ '.gitattributes': '* filter=lfs diff=lfs\n', 'a.psd': `oid sha256:${'2'.repeat(64)}\n` });
  const [bytes, tree] = [bundleOf(targetSha), agent.git('rev-parse', 'HEAD^{tree}')];
  const script = writeScript(join(agent.dir, '.git/planted'), `touch ${home.state}/ran`);
  for (const key of ['core.fsmonitor', 'filter.lfs.clean', 'diff.lfs.textconv']) agent.git('config', key, script);
  expect(kept.git('rev-parse', `${(await prepare({ bytes })).sha}^{tree}`)).toBe(tree);
  expect(existsSync(join(home.state, 'ran'))).toBe(false);
});

test('saved work keeps its commits as they are, wherever they start', async () => {
  const { agent, mirror, bundleOf, scratchFolder, targetSha } = await openProject();
  const save = (bytes) => saveWork({ mirror, bundle: streamOf(bytes), scratchFolder, taskId: 't1', targetSha, signal });
  const sha = agent.commit({ a: '1' });
  expect(await save(bundleOf(targetSha))).toEqual({ sha, baseSha: targetSha });
  agent.git('checkout', '-q', '--orphan', 'alone');
  const orphan = agent.commit({});
  expect(await save(bundleOf(targetSha))).toEqual({ sha: orphan, baseSha: targetSha });
  await expect(save(bundleOf(targetSha).subarray(0, -1))).rejects.toThrow(BundleError);
  expect(await mirror.workSha('t1')).toBe(orphan);
});
