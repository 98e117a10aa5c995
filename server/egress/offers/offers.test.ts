import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { signal } from '../../git/git.fixture.ts';
import { openEgress } from '../egress.fixture.ts';
import { OFFER_LIMITS } from './read-requests.ts';

const DEVCONTAINER = '.devcontainer/devcontainer.json';
const devcontainer = (...egress) => JSON.stringify({ customizations: { workharbor: { egress } } });
const lock = (...hosts) => JSON.stringify(hosts.map((host) => ({ resolved: `https://${host}/a.tgz` })));

function withFiles(files, options = {}) {
  const world = openEgress(options);
  world.forge.publish(files);
  let count = 0;
  /** Starts a task, and returns it with the hosts that it is offered. */
  const start = async (values = {}) => {
    const task = world.addTask(`task${count++}x`, { step: 'provision', ...values });
    await world.offer(task);
    return { task, hosts: world.asked(task) };
  };
  const notices = () =>
    world.events.page({ limit: 1000 }).flatMap(({ type, data }) => (type === 'notice' ? data.text : []));
  return { world, start, notices };
}

test('each unanswered host is offered once with its files, and holds the task until it is answered', async () => {
  const { world, start } = withFiles({
    [DEVCONTAINER]: devcontainer('docs.test', 'packages.test'),
    'web/package-lock.json': lock('packages.test', 'a.corp.test', 'known.test'),
    'test/fixtures/package-lock.json': lock('sample.test'),
  });
  world.configure(['*.corp.test']);
  world.egress.allow('known.test', { repository: 'app' }, 'cli:test');
  const { task } = await start();
  expect(await world.offer(task)).toBe(true);
  expect(world.open(task)).toMatchObject([
    { holdsTask: true, subject: { host: 'docs.test', files: [DEVCONTAINER] } },
    { holdsTask: true, subject: { host: 'packages.test', files: [DEVCONTAINER, 'web/package-lock.json'] } },
  ]);
  world.answer(task, 'docs.test', 'reject');
  world.answer(task, 'packages.test', 'approve');
  expect(await world.offer(task)).toBe(false);
  expect((await start()).hosts).toEqual(['packages.test']);
});

test('an offer that the config has come to cover is withdrawn', async () => {
  const { world, start } = withFiles({ 'package-lock.json': lock('a.corp.test', 'other.test') });
  const { task } = await start();
  world.configure(['*.corp.test']);
  await expect.poll(() => world.asked(task), { timeout: 10_000 }).toEqual(['other.test']);
});

test('only the branch that is the default right now is read, and no link is followed', async () => {
  const { world, start } = withFiles({ '.npmrc': 'registry=https://trunk.test/\n' });
  symlinkSync('remote: https://link.test/', join(world.forge.human.dir, 'Gemfile.lock'));
  world.forge.human.git('add', 'Gemfile.lock');
  world.forge.publish({ '.npmrc': 'registry=https://develop.test/\n' }, 'develop');
  expect((await start({ targetBranch: 'develop' })).hosts).toEqual(['trunk.test']);
  world.forge.origin.git('symbolic-ref', 'HEAD', 'refs/heads/develop');
  expect((await start()).hosts).toEqual(['develop.test']);
});

test('when the forge names no default branch, nothing is read', async () => {
  const { world, start, notices } = withFiles({ 'package-lock.json': lock('packages.test') });
  await start();
  world.forge.origin.git('symbolic-ref', 'HEAD', 'refs/heads/gone');
  expect((await start()).hosts).toEqual([]);
  expect(notices()).toEqual([expect.stringContaining('No hosts are offered')]);
});

test.each([
  ['published', ['docs.test']],
  ['integration', []],
])('in the %s workflow, a changed file has %j asked again', async (workflow, again) => {
  const { world, start } = withFiles({ [DEVCONTAINER]: devcontainer('docs.test') }, { workflow });
  const { task } = await start();
  world.restart().answer(task, 'docs.test', 'always');
  world.forge.publish({ 'README.md': 'Changed\n' });
  expect((await start()).hosts).toEqual([]);
  world.forge.publish({ [DEVCONTAINER]: `// Edited\n${devcontainer('docs.test')}` });
  expect((await start()).hosts).toEqual(again);
  expect(world.egress.hosts()).toHaveLength(1 - again.length);
});

test('the published workflow ignores lock files, and relies on no answer that may have lapsed', async () => {
  const files = { 'package-lock.json': lock('packages.test'), [DEVCONTAINER]: devcontainer('docs.test') };
  const { world, start } = withFiles(files, { workflow: 'published' });
  const { task, hosts } = await start();
  expect(hosts).toEqual(['docs.test']);
  world.answer(task, 'docs.test', 'always');
  world.forge.origin.git('symbolic-ref', 'HEAD', 'refs/heads/gone');
  await expect(start()).rejects.toThrow();

  world.forge.origin.git('symbolic-ref', 'HEAD', 'refs/heads/trunk');
  world.forge.publish({ [DEVCONTAINER]: null });
  await world.egress.offers.dropLapsed(world.repositories.get('app'), signal);
  expect(world.audited().at(-1)).toMatchObject({ type: 'egress.lapsed', data: { host: 'docs.test' } });
});

test('a broken devcontainer file and a wildcard each give a notice and no offer', async () => {
  const { start, notices } = withFiles({
    '.devcontainer.json': devcontainer('*.corp.test'),
    [DEVCONTAINER]: '{\n  "name": "app"\n  "image": "base"\n}\n',
  });
  expect((await start()).hosts).toEqual([]);
  expect(notices()).toEqual([
    expect.stringMatching(/^\.devcontainer\.json: "\*\.corp\.test".*no wildcard/),
    expect.stringMatching(/^\.devcontainer\/devcontainer\.json: .* line 3/),
  ]);
});

test('a repository that names a thousand hosts gets a bounded number of offers, in one round', async () => {
  const many = Array.from({ length: 1000 }, (_, index) => `host${index}.test`);
  const { world, start, notices } = withFiles({ 'package-lock.json': lock(...many) });
  const { task } = await start();
  const batches = [];
  do {
    batches.push(world.asked(task).length);
    for (const host of world.asked(task)) world.answer(task, host, 'approve');
  } while (await world.offer(task));
  expect(batches).toEqual([OFFER_LIMITS.hosts]);
  expect(notices()).toEqual([expect.stringContaining(`more than ${OFFER_LIMITS.hosts} hosts`)]);
});

test('an oversized lock file is searched up to the limit, with a notice', async () => {
  const line = (host) => `  resolved "https://${host}/a.tgz"\n`;
  const text = line('first.test') + `${' '.repeat(1023)}\n`.repeat(OFFER_LIMITS.fileBytes / 1024) + line('last.test');
  const { world, start, notices } = withFiles({ 'yarn.lock': text });
  const { task, hosts } = await start();
  expect(hosts).toEqual(['first.test']);
  world.answer(task, 'first.test', 'approve');
  await world.offer(task);
  expect(notices()).toEqual([expect.stringContaining('first 16 MiB of yarn.lock')]);
});
