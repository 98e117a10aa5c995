import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fakeKey } from '../../git/git.fixture.ts';
import { temporaryFolder } from '../../store/store.fixture.ts';
import { parseRemote } from './remote.ts';

test.each([
  ['https://Forge.test:443/a/b.git/', 'https', 'https://forge.test/a/b.git'],
  ['https://bot@forge.test:8443/a', 'https', 'https://bot@forge.test:8443/a'],
  ['http://127.0.0.1:3000/a.git', 'http', 'http://127.0.0.1:3000/a.git'],
  ['ssh://git@forge.test:2222/~me/a.git', 'ssh', 'ssh://git@forge.test:2222/~me/a.git'],
  ['git@forge.test:a/b.git', 'ssh', 'git@forge.test:a/b.git'],
  ['/srv/my repos/../a.git/', 'file', '/srv/a.git'],
  ['file:///srv/my%20repo', 'file', '/srv/my repo'],
])('takes %s', (text, protocol, url) => {
  expect(parseRemote(text, null)).toMatchObject({ protocol, url });
});

test.each([
  'ext::sh -c true',
  'ext::true',
  'fd::3',
  '--upload-pack=true',
  '-oProxyCommand=true:a',
  'ssh://-oProxyCommand=true/a',
  'git@-host.test:a',
  'git@forge.test:-a',
  'http://forge.test/a.git',
  'git://forge.test/a.git',
  'ftp://forge.test/a.git',
  'https://*.forge.test/a.git',
  'https://forge.test/a\nb',
  'https://forge.test/a?b',
  'file://forge.test/a',
  'relative/path',
  '',
])('refuses %j', (text) => {
  expect(() => parseRemote(text, null)).toThrow(expect.objectContaining({ code: 'usage' }));
});

test('refuses a password or token in a URL without repeating it', () => {
  const password = ['me', 'hunter22'].join(':');
  for (const start of [`https://${password}`, `ssh://${password}`, `https://${fakeKey()}`]) {
    expect(() => parseRemote(`${start}@forge.test/a`, null)).toThrow(
      /^The URL holds a password or token\. Leave it out, and pass it with --token-file\.$/,
    );
  }
});

test('refuses a path in the state folder, also through a link', () => {
  const [state, outside] = [temporaryFolder(), temporaryFolder()];
  mkdirSync(join(state, 'workspaces'));
  symlinkSync(join(state, 'workspaces'), join(outside, 'link'));
  for (const path of [state, join(state, 'not/yet'), join(outside, 'link'), `file://${state}/workspaces`]) {
    expect(() => parseRemote(path, state)).toThrow("inside Workharbor's own folder");
  }
  expect(parseRemote(`${state}-beside`, state).protocol).toBe('file');
});

test('any text is refused with a usage error, or gives an address that parses to itself', () => {
  const parts = ['https://', 'ssh://', 'file://', 'ext', 'a.test', '@', ':', '/', '-', '%0a', ' ', '[::1]', '..', '22'];
  const outcome = (text) => {
    try {
      return parseRemote(text, null);
    } catch (error) {
      return error.code;
    }
  };
  const property = fc.property(fc.array(fc.constantFrom(...parts), { maxLength: 7 }), (pieces) => {
    const remote = outcome(pieces.join(''));
    if (remote === 'usage') return;
    expect(remote.url).not.toMatch(/^-|^\w+::|\n/);
    expect(outcome(remote.url)).toEqual(remote);
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
});
