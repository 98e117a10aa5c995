import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryFolder } from '../server/store/store.fixture.ts';
import { bash, says } from './model.fixture.ts';
import { PACKAGE_ROOT, Product, UNASKED } from './product.fixture.ts';

const NOBODY = { uid: 65534, gid: 65534 };

/** Root's checkout and Node may be closed to others, so that user gets a copy. */
function asNobody() {
  const packageRoot = temporaryFolder();
  chmodSync(packageRoot, 0o755);
  mkdirSync(join(packageRoot, '.cache'));
  const parts = [
    'package.json',
    'next.config.ts',
    'dist',
    '.next',
    'public',
    'drizzle',
    'node_modules',
    '.cache/claude-code',
  ];
  for (const part of parts.filter((name) => existsSync(join(PACKAGE_ROOT, name)))) {
    const paths = [join(PACKAGE_ROOT, part), join(packageRoot, part)];
    execFileSync('sh', ['-c', 'cp -al "$0" "$1" 2>/dev/null || { rm -rf "$1"; cp -a "$0" "$1"; }', ...paths]);
  }
  const node = join(packageRoot, 'node');
  copyFileSync(process.execPath, node);
  return { user: NOBODY, packageRoot, node };
}

test('the whole loop works for a user who is not root', async () => {
  const whr = await Product.ready(process.getuid() === 0 ? asNobody() : {});
  onTestFinished(() => whr.dispose());
  const remote = await whr.addRepository(
    'plain',
    { '.gitignore': 'cache\n' },
    { ...UNASKED, check: 'test -s done.txt' },
  );
  const leaveClosedFolders = 'mkdir -p cache/deep && touch cache/deep/file && chmod 0 cache/deep && id -u > done.txt';
  whr.model.on(/work without root/, bash(leaveClosedFolders), says('Done.'));

  const task = await whr.run('plain', 'work without root');
  const { sha } = await whr.approve(task, 'review');
  await whr.until(task, 'published');
  expect(remote.refs()[task.branch]).toBe(sha);
  expect(remote.git('show', `${sha}:done.txt`)).toBe('1000');
  remote.verifySignature(sha, (await whr.json(['status'])).bot_public_key);
  expect(statSync(`/proc/${whr.supervisor.pid}`).uid).not.toBe(0);
  expect((await fetch(whr.url)).status).toBe(200);

  await whr.json(['done', task.id]);
  await expect.poll(() => readdirSync(join(whr.home, 'workspaces'))).toEqual([]);
});
