import { isIP } from 'node:net';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isHostPattern, matchesHost, parseHostName } from './host-name.ts';

test('case and one trailing dot make no difference', () => {
  expect(['Allowed.Test.', 'allowed.test', 'ALLOWED.TEST'].map(parseHostName)).toEqual(Array(3).fill('allowed.test'));
});

test.each([
  ...['', '.', 'a..test', 'a.test..', '.a.test', '-a.test', 'a-.test', `${'a'.repeat(64)}.test`, 'a.'.repeat(128)],
  ...['evil.test\0.allowed.test', 'a.test\n', 'a test', 'a.test:443', 'me@a.test', 'a.test/', 'a%2etest', '*.test'],
  ...['\u212a.test', 'é.test', 'a\u3002test', '127.0.0.1', '127.1', '2130706433', '0x7f000001', '0177.0.0.1', '1.0X'],
  ...['127.0.0.1.', '::1', '[::1]', '[::ffff:10.0.0.1]'],
])('%j is no host name', (text) => {
  expect(parseHostName(text)).toBeUndefined();
});

test('a name means to a URL parser what it means here, and never an address', () => {
  const unit = fc.constantFrom(...'aZx0179f-_..:@/%[\0 \u212a\u3002', '0x', '0X', '127', '.test');
  let accepted = 0;
  const agrees = (text) => {
    const name = parseHostName(text);
    if (name === undefined) return;
    accepted++;
    const { hostname } = new URL(`http://${text}/`);
    expect([hostname.replace(/\.$/, ''), isIP(hostname), parseHostName(name)]).toEqual([name, 0, name]);
  };
  fc.assert(fc.property(fc.string({ unit, maxLength: 7 }), agrees), { seed: 1, numRuns: 10_000 });
  expect(accepted).toBeGreaterThan(500);
});

test('a name stands for itself alone, and a wildcard leaves out the bare name', () => {
  const hosts = ['a.test', 'b.a.test', 'c.b.a.test', 'xa.test', 'a.test.other.test'];
  const matched = (pattern) => hosts.filter((host) => matchesHost(pattern, host));
  expect(matched('A.test.')).toEqual(['a.test']);
  expect(matched('*.A.test')).toEqual(['b.a.test', 'c.b.a.test']);
  for (const pattern of ['*', '*.', '*a.test', '*.*.test', 'b.*.test', '*.0.0.1']) {
    expect([isHostPattern(pattern), matched(pattern)]).toEqual([false, []]);
  }
  expect(['a.test', '*.a.test'].every(isHostPattern)).toBe(true);
});
