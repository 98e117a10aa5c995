import { createHash, generateKeyPairSync, randomBytes, sign } from 'node:crypto';
import { isoCBOR } from '@simplewebauthn/server/helpers';

const USER_PRESENT = 0x01;
const USER_VERIFIED = 0x04;
const HAS_CREDENTIAL = 0x40;

export const digest = (data) => createHash('sha256').update(data).digest();
const text = (bytes) => Buffer.from(bytes).toString('base64url');

/** One ES256 passkey in software, with the browser's part of each ceremony. Its options make it misbehave. */
export function createAuthenticator() {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const { x, y } = publicKey.export({ format: 'jwk' });
  const coseKey = new Map([
    [1, 2],
    [3, -7],
    [-1, 1],
    [-2, Buffer.from(x, 'base64url')],
    [-3, Buffer.from(y, 'base64url')],
  ]);
  const rawId = randomBytes(16);
  const credential = { id: text(rawId), rawId: text(rawId), type: 'public-key' };

  function authenticatorData(rpId, flags, counter) {
    const tail = Buffer.from([USER_PRESENT | flags, 0, 0, 0, counter]);
    return Buffer.concat([digest(rpId), tail]);
  }
  const clientData = (type, challenge, origin) => Buffer.from(JSON.stringify({ type, challenge, origin }));

  return {
    register(options, origin, { verified = true, format = 'none' } = {}) {
      const head = authenticatorData(options.rp.id, HAS_CREDENTIAL | (verified ? USER_VERIFIED : 0), 0);
      const model = Buffer.alloc(16);
      const authData = Buffer.concat([head, model, Buffer.from([0, rawId.length]), rawId, isoCBOR.encode(coseKey)]);
      const attestation = new Map(Object.entries({ fmt: format, attStmt: new Map(), authData }));
      const clientDataJSON = text(clientData('webauthn.create', options.challenge, origin));
      return { ...credential, response: { clientDataJSON, attestationObject: text(isoCBOR.encode(attestation)) } };
    },

    /** The counter stays zero by default, as a synced passkey's does, so it cannot be what stops a replay. */
    sign({ challenge, rpId }, origin, { verified = true, counter = 0, key = privateKey } = {}) {
      const data = authenticatorData(rpId, verified ? USER_VERIFIED : 0, counter);
      const client = clientData('webauthn.get', challenge, origin);
      const signature = sign('sha256', Buffer.concat([data, digest(client)]), key);
      const response = { clientDataJSON: text(client), authenticatorData: text(data), signature: text(signature) };
      return { challenge, assertion: { ...credential, response } };
    },
  };
}

export const strangersKey = () => generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey;
