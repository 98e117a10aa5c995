import { chmodSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { openStore } from '../store/store.fixture.ts';
import { Tokens } from './tokens.ts';

function setUp() {
  const parts = openStore();
  const tokens = new Tokens(parts);
  tokens.ensureDefault();
  const verdict = (header, scope = 'read') => {
    try {
      return tokens.authorise(header, scope).actor;
    } catch (error) {
      return error.code;
    }
  };
  return { ...parts, tokens, verdict, fromFile: () => readFileSync(parts.home.cliToken, 'utf8').trim() };
}

test('the first start makes a private admin token of 32 random bytes, which later starts keep', () => {
  const { tokens, home, verdict, fromFile } = setUp();
  const token = fromFile();
  expect(token).toMatch(/^whr_cli_[\w-]{43}$/);
  expect(statSync(home.cliToken).mode & 0o777).toBe(0o600);
  tokens.ensureDefault();
  expect(verdict(`Bearer ${token}`, 'admin')).toBe('cli:default');
});

test.each([
  ['lost', ({ home }) => rmSync(home.cliToken)],
  ['damaged', ({ home }) => writeFileSync(home.cliToken, '')],
  ['revoked', ({ tokens }) => tokens.revoke('default', 'cli:default')],
])('a %s default token is replaced, and the old one stops working', (_, harm) => {
  const parts = setUp();
  const old = parts.fromFile();
  harm(parts);
  parts.tokens.ensureDefault();
  expect(parts.verdict(`Bearer ${old}`)).toBe('unauthorized');
  expect(parts.verdict(`Bearer ${parts.fromFile()}`, 'admin')).toBe('cli:default');
  expect(parts.tokens.list()).toHaveLength(1);
});

test('a token file that others can read is refused', () => {
  const { tokens, home } = setUp();
  chmodSync(home.cliToken, 0o644);
  expect(() => tokens.ensureDefault()).toThrow(/chmod 600/);
});

test.each([
  ['read', ['cli:it', 'forbidden', 'forbidden', 'forbidden']],
  ['run', ['cli:it', 'cli:it', 'forbidden', 'forbidden']],
  ['admin', ['cli:it', 'cli:it', 'cli:it', 'forbidden']],
])('the scope %s reaches no further than itself', (scope, verdicts) => {
  const { tokens, verdict } = setUp();
  const { token } = tokens.add({ name: 'it', scope }, 'cli:default');
  expect(['read', 'run', 'admin', 'unknown'].map((needed) => verdict(`bearer ${token}`, needed))).toEqual(verdicts);
});

test('nothing but the whole token as a bearer is accepted, not even its stored hash', () => {
  const { store, verdict, fromFile } = setUp();
  const token = fromFile();
  const hash = store.sqlite.prepare('SELECT hash FROM tokens').pluck().get();
  const wrong = ['', token.slice(0, -1), `${token}x`, `${token} x`, hash].map((text) => `Bearer ${text}`);
  for (const header of [undefined, '', token, `Basic ${token}`, ...wrong]) expect(verdict(header)).toBe('unauthorized');
});

test('a token is revoked by name or id prefix, audited, and never stored', () => {
  const { tokens, store, events, verdict, fromFile } = setUp();
  const phone = tokens.add({ name: 'phone', scope: 'read' }, 'cli:default');
  const script = tokens.add({ name: 'script', scope: 'run' }, 'cli:default');
  const stored = store.sqlite.serialize();
  for (const token of [phone.token, script.token, fromFile()]) expect(stored.includes(token)).toBe(false);

  tokens.revoke('phone', 'cli:default');
  expect(tokens.revoke(script.id.slice(0, 6), 'cli:default')).not.toHaveProperty('token');
  for (const { token } of [phone, script]) expect(verdict(`Bearer ${token}`)).toBe('unauthorized');
  for (const name of ['phone', '']) expect(() => tokens.revoke(name, 'cli:default')).toThrow(/There is no token/);
  expect(events.page({ limit: 3 }).map(({ type, data }) => `${type} ${data.name}`)).toEqual([
    'token.added script',
    'token.revoked phone',
    'token.revoked script',
  ]);
});

test('names are unique, and the number of tokens is limited', () => {
  const { tokens, store } = setUp();
  const add = (name) => tokens.add({ name, scope: 'read' }, 'cli:default');
  store.transaction(() => Array.from({ length: 99 }, (_, index) => add(`t${index}`)));
  for (const name of ['default', 't1']) expect(() => add(name)).toThrow(/is taken/);
  expect(() => add('another')).toThrow(/limit of 100/);
});
