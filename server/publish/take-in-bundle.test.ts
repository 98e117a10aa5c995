import { createHash, randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { PassThrough } from 'node:stream';
import { deflateSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LIMITS } from '../../lib/limits.ts';
import { beforeEachGit, signal } from '../git/git.fixture.ts';
import { BundleError } from './bundle-error.ts';
import { measurePack } from './measure-pack.ts';
import { MAX_FOLDER_DEPTH } from './measure-trees.ts';
import { openProject } from './publish.fixture.ts';
import { MAX_COMMIT_BYTES } from './read-commits.ts';

async function open() {
  const project = await openProject();
  const { agent, kept, prepare, scratchFolder } = project;
  const blob = agent.pipe('x', 'hash-object', '-w', '--stdin');
  const tree = (names, id) => {
    const kind = id === blob ? '100644 blob' : '040000 tree';
    return agent.pipe(names.map((name) => `${kind} ${id}\t${name}\n`).join(''), 'mktree');
  };
  const nest = (names, levels) => Array.from({ length: levels }).reduce((id) => tree(names, id), blob);
  const commitTree = (id) => agent.git('update-ref', 'HEAD', agent.git('commit-tree', '-p', 'HEAD', '-m', 'Tree', id));
  const expectRefusal = async (reason, options = {}) => {
    const before = [kept.refs(), kept.git('count-objects', '-v')];
    const error = await prepare(options).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(BundleError);
    expect(error.message).toMatch(reason);
    expect([kept.refs(), kept.git('count-objects', '-v'), ...readdirSync(scratchFolder)]).toEqual(before);
  };
  return { ...project, blob, tree, nest, commitTree, expectRefusal };
}

const sevenBits = (value) => (value < 128 ? [value] : [128 | (value % 128), ...sevenBits(Math.floor(value / 128))]);

function packEntry(type, contents, { size = contents.length, base = Buffer.alloc(0) } = {}) {
  const header = Buffer.from([128 | (type << 4) | (size % 16), ...sevenBits(Math.floor(size / 16))]);
  return Buffer.concat([header, base, deflateSync(contents)]);
}

function packOf(entries, count = entries.length) {
  const body = Buffer.concat([Buffer.from('PACK\0\0\0\x02....'), ...entries]);
  body.writeUInt32BE(count, 8);
  return Buffer.concat([body, createHash('sha1').update(body).digest()]);
}

const bundleWith = (head, pack) => Buffer.concat([Buffer.from(`# v2 git bundle\n${head} HEAD\n\n`), pack]);

test('stops reading a bundle that is too large', async () => {
  const { expectRefusal } = await open();
  let sent = 0;
  async function* endless() {
    for (const chunk = Buffer.alloc(2 ** 20); ; yield chunk) sent += chunk.length;
  }
  await expectRefusal('bundle of commits is over the limit of 100 MiB', { bundle: endless() });
  expect(sent).toBe(LIMITS.bundleBytes + 2 ** 20);
});

test('gives up on a bundle that stalls as soon as it is aborted', async () => {
  const { prepare } = await open();
  const stop = new AbortController();
  const bundle = new PassThrough().once('newListener', () => stop.abort(new Error('Cancelled')));
  await expect(prepare({ bundle, signal: stop.signal })).rejects.toThrow('Cancelled');
});

test('refuses a bundle that is cut short, altered or no bundle', async () => {
  const { agent, bundleOf, targetSha, expectRefusal } = await open();
  agent.commit({ a: randomBytes(1000) });
  const whole = bundleOf(targetSha);
  for (const end of [0, 30, 160, 700, -21, -1]) await expectRefusal('cut short', { bytes: whole.subarray(0, end) });
  await expectRefusal('pack is corrupted', { bytes: Buffer.concat([whole.subarray(0, -20), Buffer.alloc(20)]) });
  await expectRefusal('not a git bundle', { bytes: Buffer.from('Hello\n\nthere') });
  await expectRefusal('exactly one ref', { bytes: agent.bytes(['bundle', 'create', '-', 'HEAD', 'trunk']) });
  await expectRefusal('names no commit', { bytes: bundleWith(agent.git('rev-parse', 'HEAD'), packOf([])) });
});

test('refuses history with a part missing', async () => {
  const { agent, bundleOf, expectRefusal } = await open();
  const withheld = agent.commit({ a: '1' });
  agent.commit({ b: '2' });
  await expectRefusal('did not receive expected object', { bytes: bundleOf(withheld) });
});

test('refuses a commit that leans on a tree which an interrupted fetch left incomplete', async () => {
  const { agent, kept, targetSha, expectRefusal } = await open();
  const tree = kept.pipe(`100644 blob ${'1'.repeat(40)}\tmissing\n`, 'mktree', '--missing');
  const person = 'A <a@example.test> 1 +0000';
  const commit = `tree ${tree}\nparent ${targetSha}\nauthor ${person}\ncommitter ${person}\n\nLean\n`;
  const head = agent.pipe(commit, 'hash-object', '-t', 'commit', '--stdin');
  await expectRefusal('missing blob', { bytes: bundleWith(head, packOf([packEntry(1, Buffer.from(commit))])) });
});

test('takes as many commits as the limit, and no more', async () => {
  const { agent, prepare, expectRefusal } = await open();
  const commit = 'commit refs/heads/trunk\ncommitter A <a@example.test> 1 +0000\ndata 2\nGo\n';
  agent.pipe(`${commit}from HEAD^0\n${commit.repeat(LIMITS.bundleCommits - 1)}`, 'fast-import', '--quiet');
  expect((await prepare()).commits).toHaveLength(LIMITS.bundleCommits);
  agent.commit({});
  await expectRefusal('unpushed commits is over the limit of 250');
});

test('refuses objects and deltas that would unpack to too much, before unpacking them', async () => {
  const { targetSha, expectRefusal } = await open();
  const refuse = (reason, ...pack) => expectRefusal(reason, { bytes: bundleWith(targetSha, packOf(...pack)) });
  const zeros = packEntry(3, Buffer.alloc(2 ** 24));
  await refuse('unpacked size of the commits is over the limit of 500 MiB', Array(32).fill(zeros));
  const delta = Buffer.from([...sevenBits(1), ...sevenBits(LIMITS.bundleInflatedBytes + 1), 1, 0]);
  await refuse('unpacked size', [packEntry(7, delta, { base: Buffer.alloc(20) })]);
  for (const size of [1, 2 ** 20]) await refuse('corrupt', [packEntry(3, Buffer.alloc(2 ** 24), { size })]);
  await refuse('number of objects', [], 2 ** 31);
});

test('blames the bundle when git runs into its memory limit, but not when the disk is full', async () => {
  const { agent, prepare, expectRefusal } = await open();
  agent.commit({ a: '1' });
  beforeEachGit('case "$*" in *diff-tree*) export GIT_ALLOC_LIMIT=1;; esac');
  await expectRefusal('too much time or memory');
  beforeEachGit('case "$*" in *index-pack*) echo "fatal: No space left on device" >&2; exit 128;; esac');
  const error = await prepare().catch((thrown) => thrown);
  expect([error instanceof BundleError, error.message]).toEqual([false, expect.stringContaining('Check the disk')]);
});

test('takes large files and deltas within the limits', async () => {
  const contents = randomBytes(600_000);
  const { agent, prepare, kept } = await openProject({ big: contents });
  agent.commit({ big: Buffer.concat([contents, randomBytes(300_000)]), other: randomBytes(400_000) });
  agent.commit({ big: Buffer.concat([randomBytes(10), contents]) });
  expect(kept.git('rev-parse', `${(await prepare()).sha}:big`)).toBe(agent.git('rev-parse', 'HEAD:big'));
});

test('any bytes in a pack are measured or refused as a bad bundle', async () => {
  const entries = fc.array(fc.oneof(fc.uint8Array(), fc.tuple(fc.nat(7), fc.uint8Array())), { maxLength: 4 });
  const property = fc.asyncProperty(entries, async (parts) => {
    const pack = packOf(parts.map((part) => (Array.isArray(part) ? packEntry(...part) : part)));
    const outcome = await measurePack(pack, signal).catch((error) => error);
    expect(outcome === undefined || outcome instanceof BundleError).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('refuses a bundle of about a kilobyte that describes a billion paths, even in a commit that is undone', async () => {
  const { agent, nest, commitTree, bundleOf, targetSha, expectRefusal } = await open();
  commitTree(nest([...'0123456789'], 9));
  expect(bundleOf(targetSha).length).toBeLessThan(1200);
  await expectRefusal('number of paths in a commit is over the limit of 1000000');
  commitTree(agent.git('rev-parse', `${targetSha}^{tree}`));
  await expectRefusal('number of paths in a commit');
});

test('refuses commits that change too many paths between them', async () => {
  const { nest, tree, commitTree, expectRefusal } = await open();
  const half = nest([...'abcdefghi'], 6);
  for (const name of ['a', 'b']) commitTree(tree([name], half));
  await expectRefusal('list of changed paths');
});

test('refuses folders that nest too deeply, also when each is reached by a short way too', async () => {
  const { agent, blob, tree, commitTree, expectRefusal, targetSha } = await open();
  const chain = [tree(['a'], blob)];
  while (chain.length <= MAX_FOLDER_DEPTH + 1) chain.push(tree(['a'], chain.at(-1)));
  commitTree(chain.at(-1));
  await expectRefusal('depth of a folder');
  agent.git('update-ref', 'HEAD', targetSha);
  commitTree(agent.pipe(chain.map((id, index) => `040000 tree ${id}\t${1000 + index}\n`).join(''), 'mktree'));
  await expectRefusal('depth of a folder');
});

test.each(['.git', '.GIT', 'git~1', '..'])('refuses an entry named %s', async (name) => {
  const { blob, tree, commitTree, expectRefusal } = await open();
  commitTree(tree(['src'], tree([name], tree(['config'], blob))));
  await expectRefusal(/hasDot(git|dot)/);
});

test('refuses a message or a name that is too long', async () => {
  const { agent, blob, tree, commitTree, targetSha, expectRefusal } = await open();
  agent.commit({}, 'x'.repeat(2 * MAX_COMMIT_BYTES));
  await expectRefusal('commit message is over the limit of 64 KiB');
  agent.git('update-ref', 'HEAD', targetSha);
  commitTree(tree(['x'.repeat(2000)], blob));
  await expectRefusal("file's name is over the limit");
});

test("another task's commits, named but not sent, show up as new commits of this task", async () => {
  const { agent, prepare, adopt, bundleOf } = await open();
  agent.commit({ theirs: '1' }, 'Other work');
  const other = await prepare();
  adopt();
  agent.commit({ theirs: null }, 'Cover it');
  const task = { id: 't2', agent: 'claude' };
  const { commits, intermediateFiles } = await prepare({ task, bytes: bundleOf(other.sha) });
  expect(commits.map(({ subject }) => subject)).toEqual(['Other work', 'Cover it']);
  expect(commits[0].message).toMatch(/Workharbor-Task: t2$/);
  expect(intermediateFiles).toEqual(['theirs']);
  expect((await prepare({ task, bytes: bundleWith(other.sha, packOf([])) })).commits).toHaveLength(1);
});
