import { chmodSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { forgeTokens } from '../store/schema.ts';
import { openStore } from '../store/store.fixture.ts';
import { Redactor } from './redactor.ts';
import { Vault } from './vault.ts';

const URL = 'https://forge.test/a.git';
const TOKEN = 'an-ordinary-looking-token';

function openVault() {
  const parts = openStore();
  const reopen = (redactor = parts.redactor) => new Vault({ ...parts, redactor, folder: parts.home.secrets });
  const vault = reopen();
  vault.put(URL, TOKEN);
  return { vault, reopen, db: parts.store.db, keyFile: join(parts.home.secrets, 'vault.key') };
}

test('keeps a token encrypted until it is dropped', () => {
  const { vault, db } = openVault();
  const { sealed } = db.select().from(forgeTokens).get();
  expect(sealed + Buffer.from(sealed, 'base64')).not.toContain(TOKEN);
  expect(vault.get(URL)).toBe(TOKEN);
  vault.drop(URL);
  expect(vault.get(URL)).toBeUndefined();
});

test('has every token redacted from the start', () => {
  const redactor = new Redactor();
  openVault().reopen(redactor);
  expect(redactor.text(`Bearer ${TOKEN}`)).toBe('Bearer [redacted]');
});

test('does not open a token for another URL', () => {
  const { vault, db } = openVault();
  db.update(forgeTokens).set({ url: 'https://other.test/a.git' }).run();
  expect(() => vault.get('https://other.test/a.git')).toThrow('cannot be decrypted');
});

test('starts without its key, asks for the token again, and takes it', () => {
  const { reopen, keyFile } = openVault();
  rmSync(keyFile);
  const vault = reopen();
  expect(() => vault.get(URL)).toThrow(`whr repo add ${URL} --token-file`);
  vault.put(URL, TOKEN);
  expect(vault.get(URL)).toBe(TOKEN);
});

test('refuses a key that others can read', () => {
  const { vault, keyFile } = openVault();
  chmodSync(keyFile, 0o644);
  expect(() => vault.get(URL)).toThrow('open to other users');
});
