import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { inferRepository } from './infer-repository.ts';

const API = { name: 'api', url: 'https://forge.test/team/api.git' };
const SITE = { name: 'site', url: 'git@forge.test:team/site.git' };

function makeClone(remotes = {}) {
  const scratch = mkdtempSync(join(tmpdir(), 'whr-infer-'));
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  const root = join(scratch, 'clone');
  mkdirSync(join(root, 'src'), { recursive: true });
  const git = (...args) => execFileSync('git', args, { cwd: root, env: { PATH: process.env.PATH }, stdio: 'pipe' });
  git('init');
  for (const [name, url] of Object.entries(remotes)) git('remote', 'add', name, url);
  return { scratch, root, git };
}

test.each([
  ['https://forge.test/team/api', 'api'],
  ['git@Forge.test:team/api.git', 'api'],
  ['ssh://git@forge.test:2222/team/api.git/', 'api'],
  ['https://forge.test/team/site.git', 'site'],
  ['https://forge.test/team/api2.git', undefined],
  ['https://other.test/team/api.git', undefined],
])('a clone of %s is the repository %s', (origin, name) => {
  expect(inferRepository(join(makeClone({ origin }).root, 'src'), [API, SITE])).toBe(name);
});

test('the folder itself comes before origin, and origin before other remotes', () => {
  const { scratch, root } = makeClone({ mirror: SITE.url, origin: API.url });
  symlinkSync(root, join(scratch, 'link'));
  expect(inferRepository(root, [SITE, API, { name: 'local', url: join(scratch, 'link') }])).toBe('local');
  expect(inferRepository(root, [SITE, API])).toBe('api');
  expect(inferRepository(root, [SITE])).toBe('site');
});

test('a linked work tree counts as its clone, whose remote may be a relative path', () => {
  const { scratch, git } = makeClone({ origin: '../remote.git' });
  git('-c', 'user.name=T', '-c', 'user.email=t@example.test', 'commit', '--allow-empty', '-m', 'Start');
  git('worktree', 'add', '../linked');
  expect(inferRepository(join(scratch, 'linked'), [API, { name: 'bare', url: join(scratch, 'remote.git') }])).toBe(
    'bare',
  );
});

test('nothing is guessed outside a clone, or between two that fit', () => {
  const { scratch, root } = makeClone({ origin: API.url });
  expect(inferRepository(scratch, [API])).toBeUndefined();
  expect(inferRepository(root, [API, { ...API, name: 'again' }])).toBeUndefined();
});
