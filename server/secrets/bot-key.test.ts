import { execFileSync } from 'node:child_process';
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { openStore, temporaryFolder } from '../store/store.fixture.ts';
import { makeKey, openBotKey } from './bot-key.fixture.ts';
import { SecretFiles } from './secret-files.ts';

const publicKeyOf = (path) => execFileSync('ssh-keygen', ['-y', '-f', path]).toString().split(/\s/, 2).join(' ');
const audited = ({ events }) => events.page({ limit: 10 }).map(({ type }) => type);

test('the first start generates and records a key, and later starts keep it', async () => {
  const parts = openStore();
  const key = await openBotKey(parts);
  expect(key.publicKey()).toBe(publicKeyOf(key.file()));
  expect(readdirSync(parts.home.secrets)).toEqual(['bot_ed25519']);
  expect((await openBotKey(parts)).publicKey()).toBe(key.publicKey());
  expect(parts.events.page({ limit: 10 })).toMatchObject([
    { type: 'bot_key.recorded', data: { public_key: key.publicKey(), path: key.file() } },
  ]);
});

test('a first start that crashed is finished, with its key if that was in place', async () => {
  const early = openStore();
  mkdirSync(join(early.home.secrets, 'bot_ed25519.draft'), { recursive: true });
  writeFileSync(join(early.home.secrets, 'bot_ed25519.draft', 'key'), 'half');
  expect((await openBotKey(early)).problem()).toBeUndefined();

  const late = openStore();
  const made = makeKey();
  mkdirSync(late.home.secrets);
  copyFileSync(made, join(late.home.secrets, 'bot_ed25519'));
  expect((await openBotKey(late)).publicKey()).toBe(publicKeyOf(made));
});

test('a missing key stops signing and is not replaced, and works again once it is back', async () => {
  const parts = openStore();
  const path = (await openBotKey(parts)).file();
  renameSync(path, `${path}.away`);
  const key = await openBotKey(parts);
  expect(() => key.file()).toThrow(/is missing. Put it back/);
  expect(existsSync(path)).toBe(false);
  renameSync(`${path}.away`, path);
  expect(key.file()).toBe(path);
});

test('a swapped key is refused at once, after a restart, and when the config names the same path', async () => {
  const parts = openStore();
  const key = await openBotKey(parts);
  const path = key.file();
  copyFileSync(makeKey(), path);
  expect(() => key.file()).toThrow(/different key/);
  expect((await openBotKey(parts)).problem()).toMatch(/different key/);
  expect((await openBotKey(parts, path)).problem()).toMatch(/different key/);
  expect(audited(parts)).toEqual(['bot_key.recorded']);
});

test('moving the state folder is no rotation', async () => {
  const parts = openStore();
  await openBotKey(parts);
  const secrets = temporaryFolder();
  copyFileSync(makeKey(), join(secrets, 'bot_ed25519'));
  expect((await openBotKey({ ...parts, home: { ...parts.home, secrets } })).problem()).toMatch(/different key/);
});

test('a key that others or a sandbox can read is refused', async () => {
  const parts = openStore();
  const key = await openBotKey(parts);
  chmodSync(key.file(), 0o640);
  expect(() => key.publicKey()).toThrow(/chmod 600/);
  const visible = makeKey();
  const secrets = new SecretFiles(parts.redactor, [dirname(visible)]);
  expect((await openBotKey({ ...parts, secrets }, visible)).problem()).toMatch(/which sandboxes see/);
});

test('another configured path is an audited rotation, and going back generates nothing', async () => {
  const parts = openStore();
  const old = await openBotKey(parts);
  const [previous, oldPath, next] = [old.publicKey(), old.file(), makeKey()];
  expect((await openBotKey(parts, next)).file()).toBe(next);
  expect(parts.events.page({ limit: 1 })).toMatchObject([
    { type: 'bot_key.rotated', data: { previous, public_key: publicKeyOf(next) } },
  ]);
  rmSync(oldPath);
  expect((await openBotKey(parts)).problem()).toMatch(/is missing/);
});

function cutShort() {
  const path = makeKey();
  writeFileSync(path, readFileSync(path, 'utf8').slice(0, -40));
  return path;
}

test.each([
  ['does not exist', () => join(temporaryFolder(), 'key'), /is missing/],
  ['has a passphrase', () => makeKey({ passphrase: 'open sesame' }), /without passphrase/],
  ['is of another type', () => makeKey({ type: 'ecdsa' }), /not an SSH ed25519/],
  ['is cut short', cutShort, /cannot load/],
])('a configured key that %s is reported, and none is recorded', async (_, make, message) => {
  const parts = openStore();
  expect((await openBotKey(parts, make())).problem()).toMatch(message);
  expect(audited(parts)).toEqual([]);
});
