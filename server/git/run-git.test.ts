import { appendFileSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { temporaryFolder } from '../store/store.fixture.ts';
import { beforeEachGit, newOrigin, setEnv, writeScript } from './git.fixture.ts';
import { branchRef, objectId } from './names.ts';
import { git, runGit } from './run-git.ts';

const shell = (dir, line, options = {}) => git(dir, ['probe'], { config: { 'alias.probe': `!${line}` }, ...options });

test("reads neither the user's git settings nor the supervisor's environment", async () => {
  const { origin } = newOrigin();
  const home = temporaryFolder();
  writeFileSync(join(home, '.gitconfig'), '[user]\nname = Planted\n');
  setEnv({ HOME: home, GIT_CONFIG_GLOBAL: join(home, '.gitconfig'), SSH_AUTH_SOCK: join(home, 'agent') });
  expect(await git(origin.dir, ['config', '--list', '--show-scope'])).not.toMatch(/^(global|system)/m);
  expect(await shell(origin.dir, 'env')).not.toContain(home);
});

test('runs no hook and no fsmonitor', async () => {
  const { origin, first } = newOrigin();
  const mark = join(temporaryFolder(), 'ran');
  mkdirSync(join(origin.dir, 'hooks'), { recursive: true });
  const hook = writeScript(join(origin.dir, 'hooks/reference-transaction'), `touch ${mark}`);
  appendFileSync(join(origin.dir, 'config'), `[core]\nfsmonitor = ${hook}\n`);
  await git(origin.dir, ['update-ref', 'refs/heads/other', first]);
  expect(existsSync(mark)).toBe(false);
  expect(await git(origin.dir, ['config', 'core.fsmonitor'])).toBe('');
  origin.git('update-ref', 'refs/heads/third', first);
  expect(existsSync(mark)).toBe(true);
});

test('ignores replace refs', async () => {
  const { origin, first, publish } = newOrigin();
  const second = publish({ 'README.md': 'Changed\n' });
  origin.git('replace', '--graft', second);
  expect(await git(origin.dir, ['rev-list', second])).toBe(`${second}\n${first}`);
});

test('uses no transport but the one named', async () => {
  const { origin } = newOrigin();
  await expect(git(origin.dir, ['ls-remote', origin.dir])).rejects.toThrow("transport 'file' not allowed");
  await expect(git(origin.dir, ['ls-remote', origin.dir], { protocol: 'https' })).rejects.toThrow('not allowed');
  expect(await git(origin.dir, ['ls-remote', origin.dir], { protocol: 'file' })).toContain('refs/heads/trunk');
});

test('limits memory, time and output, and stops when aborted', async () => {
  const { origin } = newOrigin();
  expect(await shell(origin.dir, 'echo $GIT_ALLOC_LIMIT')).toBe('512m');
  if (process.platform === 'linux') expect(await shell(origin.dir, 'ulimit -d')).toBe('2097152');
  await expect(shell(origin.dir, 'sleep 600', { timeoutMs: 50 })).rejects.toThrow(/^git probe did not finish/);
  await expect(shell(origin.dir, 'yes', { maxOutputBytes: 1024 })).rejects.toThrow('printed more than 1 KiB');
  await expect(runGit(origin.dir, ['log'], { signal: AbortSignal.abort(new Error('Stop')) })).rejects.toThrow('Stop');
});

test('refuses a git that is too old', async () => {
  beforeEachGit('echo "git version 2.30.2"; exit');
  vi.resetModules();
  const fresh = await import('./run-git.ts');
  await expect(fresh.git(temporaryFolder(), ['log'])).rejects.toThrow('Install 2.34 or later');
});

test('lets no name act as an option, a pattern or an expression', () => {
  for (const name of ['', '-x', 'a b', 'a:b', 'a*', 'a..b', 'a/', 'a.lock', 'a\nb', 'a@{1}', 'HEAD', 'a/.b']) {
    expect(() => branchRef(name), name).toThrow("cannot be a branch's name");
  }
  expect(branchRef('release/é+1.0')).toBe('refs/heads/release/é+1.0');
  for (const sha of ['HEAD', '--all', 'abc123', `${'a'.repeat(40)}^`]) expect(() => objectId(sha)).toThrow('commit id');
});
