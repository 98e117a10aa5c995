import type { Decision } from '../../lib/api/objects.ts';
import type { Assertion } from '../../lib/api/web-routes.ts';
import { WhrError } from '../../lib/errors.ts';
import { canonicalJson, sha256 } from '../secrets/hashing.ts';
import type { StoredPasskey } from './passkeys.ts';

/** All that an approval lets the supervisor do. */
export interface Approval {
  id: string;
  kind: 'review';
  option: 'approve';
  repository: string;
  url: string;
  branch: string;
  fast_forward: string | null;
  sha: string;
}

/** What a passkey signs in a step-up. */
export interface Statement {
  v: 1;
  nonce: string;
  origin: string;
  decisions: Approval[];
}

/** Enough to check an approval again without the supervisor. Binary values are in base64url. */
export interface Receipt {
  v: 1;
  statement: Statement;
  assertion: { authenticator_data: string; client_data_json: string; signature: string };
  /** `public_key` is a COSE key. */
  passkey: { id: string; rp_id: string; credential_id: string; public_key: string };
}

export function approvalOf(decision: Decision): Approval {
  if (decision.kind !== 'review') {
    throw new WhrError('usage', `Decision ${decision.id} is not a review, so it needs no passkey. Answer it directly.`);
  }
  if (decision.status !== 'open') {
    throw new WhrError('conflict', `This review is already ${decision.status}. See the inbox for what is open now.`);
  }
  const { id, kind, repository, url, branch, fast_forward, sha } = decision;
  return { id, kind, option: 'approve', repository, url, branch, fast_forward, sha };
}

/** The SHA-256 of the statement's canonical JSON. */
export function challengeOf(statement: Statement): Uint8Array<ArrayBuffer> {
  return new Uint8Array(Buffer.from(sha256(canonicalJson(statement)), 'hex'));
}

export function receiptOf(statement: Statement, { response }: Assertion, passkey: StoredPasskey): Receipt {
  return {
    v: 1,
    statement,
    assertion: {
      authenticator_data: response.authenticatorData,
      client_data_json: response.clientDataJSON,
      signature: response.signature,
    },
    passkey: {
      id: passkey.id,
      rp_id: passkey.rpId,
      credential_id: passkey.credentialId,
      public_key: passkey.publicKey,
    },
  };
}
