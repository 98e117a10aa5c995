import { createHash, createPublicKey, verify } from 'node:crypto';
import { z } from 'zod';
import { WhrError } from '../../lib/errors.ts';
import { LIMITS } from '../../lib/limits.ts';
import { parseUntrustedJson } from '../../lib/untrusted-json.ts';
import { runProgram } from '../process/run-program.ts';
import { canonicalJson } from '../secrets/hashing.ts';
import type { Link } from './chain.ts';

/** Keeps a head from passing for a commit, which the same key signs, and a commit for a head. */
export const HEAD_NAMESPACE = 'workharbor-audit-head';
const HEAD_VERSION = 1;
const SIGNATURE_BYTES = 64;
const KEY_BYTES = 32;

const SignedHead = z.strictObject({
  version: z.literal(HEAD_VERSION),
  seq: z.int().min(0),
  hash: z.string().regex(/^[0-9a-f]{64}$/),
  signature: z.string(),
});
export type SignedHead = z.infer<typeof SignedHead>;

const statementOf = ({ seq, hash }: Link) => canonicalJson({ version: HEAD_VERSION, seq, hash });

/** The text of a head file. */
export async function signHead({ seq, hash }: Link, keyFile: string): Promise<string> {
  const args = ['-q', '-Y', 'sign', '-n', HEAD_NAMESPACE, '-f', keyFile];
  const { code, stdout, stderr } = await runProgram('ssh-keygen', args, { input: statementOf({ seq, hash }) });
  if (code !== 0) throw new WhrError('error', `ssh-keygen could not sign with ${keyFile}: ${stderr.trim()}`);
  return `${JSON.stringify({ version: HEAD_VERSION, seq, hash, signature: stdout.toString() }, null, 2)}\n`;
}

export function parseHead(text: string): SignedHead | undefined {
  try {
    return SignedHead.parse(parseUntrustedJson(text, { maxBytes: LIMITS.secretBytes }));
  } catch {
    return undefined;
  }
}

/**
 * Does what `ssh-keygen -Y verify` does, which needs files and so would fail on a full disk. For a known ed25519 key,
 * all of an SSHSIG but its last 64 bytes is known too, so it is compared and not parsed.
 */
export function isSignedBy(head: SignedHead, publicKey: string): boolean {
  const keyBlob = Buffer.from(publicKey.split(' ')[1] ?? '', 'base64');
  const given = Buffer.from(head.signature.replace(/^-----(BEGIN|END) SSH SIGNATURE-----$/gm, ''), 'base64');
  const signature = given.subarray(-SIGNATURE_BYTES);
  const magic = Buffer.from('SSHSIG');
  const context = sshStrings(HEAD_NAMESPACE, '', 'sha512');
  const tail = sshStrings(sshStrings('ssh-ed25519', signature));
  const expected = Buffer.concat([magic, uint32(1), sshStrings(keyBlob), context, tail]);
  if (keyBlob.length < KEY_BYTES || !given.equals(expected)) return false;

  const x = keyBlob.subarray(-KEY_BYTES).toString('base64url');
  const key = createPublicKey({ key: { kty: 'OKP', crv: 'Ed25519', x }, format: 'jwk' });
  const digest = createHash('sha512').update(statementOf(head)).digest();
  return verify(null, Buffer.concat([magic, context, sshStrings(digest)]), key, signature);
}

function sshStrings(...parts: (string | Buffer)[]): Buffer {
  return Buffer.concat(parts.flatMap((part) => [uint32(Buffer.byteLength(part)), Buffer.from(part)]));
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
