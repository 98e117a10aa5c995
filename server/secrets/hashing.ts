import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import canonicalize from 'canonicalize';

export const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest('hex');

/** The JSON Canonicalization Scheme of RFC 8785. */
export const canonicalJson = (value: object) => canonicalize(value) ?? 'null';

/** 32 random bytes. The prefix lets redaction recognise the token. */
export const generateToken = (prefix = '') => prefix + randomBytes(32).toString('base64url');

/** Compares in constant time. */
export function matchesHash(token: string, hash: string | null): boolean {
  const given = Buffer.from(sha256(token));
  const expected = Buffer.from(hash ?? '');
  return given.length === expected.length && timingSafeEqual(given, expected);
}
