import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { temporaryFolder } from '../store/store.fixture.ts';
import { Mirror } from './mirror.ts';

export const signal = new AbortController().signal;

/** Key-shaped text, put together here so that no secret scan finds it in the source. */
export const fakeKey = (letter = 'A') => ['ghp', letter.repeat(36)].join('_');

/** Git as a user runs it, apart from the code under test and from this machine's settings. */
export const plainGitEnv = {
  PATH: process.env.PATH,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_AUTHOR_NAME: 'Agent',
  GIT_AUTHOR_EMAIL: 'agent@example.test',
  GIT_COMMITTER_NAME: 'Agent',
  GIT_COMMITTER_EMAIL: 'agent@example.test',
};

export function repositoryAt(dir) {
  const bytes = (args, input = '') =>
    execFileSync('git', args, { cwd: dir, env: plainGitEnv, input, stdio: 'pipe', maxBuffer: 2 ** 28 });
  const pipe = (input, ...args) => bytes(args, input).toString().trim();
  const git = (...args) => pipe('', ...args);
  /** Writes the files, deleting those that are null, and commits. */
  const commit = (files, message = 'Change files') => {
    for (const [path, contents] of Object.entries(files)) {
      if (contents === null) git('rm', '-q', '--', path);
      else {
        mkdirSync(dirname(join(dir, path)), { recursive: true });
        writeFileSync(join(dir, path), contents);
        git('add', '--', path);
      }
    }
    pipe(message, 'commit', '-q', '--allow-empty', '--allow-empty-message', '-F', '-');
    return git('rev-parse', 'HEAD');
  };
  const refs = () => git('for-each-ref', '--format=%(refname) %(objectname)');
  return { dir, git, pipe, bytes, commit, refs };
}

export function newRepository(...options) {
  const repository = repositoryAt(temporaryFolder());
  repository.git('init', '-q', '-b', 'trunk', ...options);
  return repository;
}

/** A bare repository with one commit on `trunk`, and the clone of a human who pushes to it. */
export function newOrigin() {
  const origin = repositoryAt(join(temporaryFolder(), 'project.git'));
  mkdirSync(origin.dir);
  origin.git('init', '-q', '--bare', '-b', 'trunk');
  const human = newRepository();
  const publish = (files, branch = 'trunk') => {
    const sha = human.commit(files);
    human.git('push', '-q', origin.dir, `HEAD:refs/heads/${branch}`);
    return sha;
  };
  return { origin, human, publish, first: publish({ 'README.md': 'Hello\n' }) };
}

export function newMirror() {
  const mirror = new Mirror(join(temporaryFolder(), 'mirror.git'));
  const fetch = async ({ dir }, branch = 'trunk') =>
    (await mirror.fetch(dir, branch, { protocol: 'file', signal })).tip;
  return { mirror, fetch };
}

export function writeScript(path, body) {
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return path;
}

export function setEnv(values) {
  for (const [name, value] of Object.entries(values)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

/** Runs `lines` of shell before each git that the supervisor starts. */
export function beforeEachGit(lines) {
  const real = execFileSync('sh', ['-c', 'command -v git']).toString().trim();
  const folder = temporaryFolder();
  writeScript(join(folder, 'git'), `${lines}\nexec '${real}' "$@"`);
  setEnv({ PATH: `${folder}:${process.env.PATH}` });
}
