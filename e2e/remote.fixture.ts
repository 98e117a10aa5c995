import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

const ENVIRONMENT = {
  PATH: process.env.PATH,
  GIT_CONFIG_GLOBAL: '/dev/null',
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'Developer',
  GIT_AUTHOR_EMAIL: 'developer@example.test',
  GIT_COMMITTER_NAME: 'Developer',
  GIT_COMMITTER_EMAIL: 'developer@example.test',
};

/** A bare repository that stands for the developer's forge. `user` is `{ uid, gid }` to make it someone else's. */
export function createRemote(path, files, { branch = 'main', user = {} } = {}) {
  const run = (cwd, args) =>
    execFileSync('git', args, { cwd, env: ENVIRONMENT, encoding: 'utf8', stdio: 'pipe', ...user }).trim();
  run('/', ['init', '--bare', '--initial-branch', branch, path]);
  const remote = {
    path,
    git: (...args) => run(path, args),
    /** Every ref, by its name without `refs/heads/`. */
    refs: () => {
      const lines = remote.git('for-each-ref', '--format=%(refname) %(objectname)').split('\n');
      return Object.fromEntries(lines.map((line) => line.replace('refs/heads/', '').split(' ')));
    },
    /** Adds a commit to a branch, as a colleague would. */
    commit(changes, onto = branch) {
      const tree = mkdtempSync(join(tmpdir(), 'whr-tree-'));
      for (const [name, content] of Object.entries(changes)) {
        mkdirSync(dirname(join(tree, name)), { recursive: true });
        writeFileSync(join(tree, name), content);
      }
      if (user.uid) execFileSync('chown', ['-R', `${user.uid}:${user.gid}`, tree]);
      const git = (...args) => run(tree, ['--git-dir', path, '--work-tree', tree, ...args]);
      const refs = remote.refs();
      const parent = refs[onto] ?? refs[branch];
      git('read-tree', parent ?? '--empty');
      git('add', '--force', '--', ...Object.keys(changes));
      const sha = git('commit-tree', git('write-tree'), ...(parent ? ['-p', parent] : []), '-m', 'Work by a colleague');
      git('update-ref', `refs/heads/${onto}`, sha);
      rmSync(tree, { recursive: true });
      return sha;
    },
    /** Throws unless `publicKey` signed the commit. */
    verifySignature(sha, publicKey) {
      const signers = join(path, 'allowed-signers');
      writeFileSync(signers, `bot@whr.invalid ${publicKey}\n`);
      remote.git('-c', `gpg.ssh.allowedSignersFile=${signers}`, 'verify-commit', sha);
    },
  };
  remote.commit(files);
  return remote;
}
