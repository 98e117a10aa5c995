import {
  type AuthenticatorTransportFuture,
  generateAuthenticationOptions,
  type PublicKeyCredentialRequestOptionsJSON,
} from '@simplewebauthn/server';
import type { Answer, Decision, WebSession } from '../../lib/api/objects.ts';
import type { AnswerInput } from '../../lib/api/routes.ts';
import type { Signed } from '../../lib/api/web-routes.ts';
import { WhrError } from '../../lib/errors.ts';
import { canonicalJson, generateToken } from '../secrets/hashing.ts';
import { type Clock, ExpiringPool } from './expiring-pool.ts';
import { siteOf } from './origins.ts';
import type { Passkeys } from './passkeys.ts';
import type { Sessions } from './sessions.ts';
import { approvalOf, challengeOf, receiptOf, type Statement } from './statement.ts';

const STEP_UP_MS = 2 * 60_000;
const MAX_STEP_UPS = 256;

/** What the web needs of the Decision service. */
export interface AnswerableDecisions {
  get(idPrefix: string): Decision;
  answer(id: string, input: AnswerInput, by: { actor: string; via: Answer['via']; receipt?: string }): Decision;
}

const keyOf = (session: WebSession, challenge: string) => `${session.id} ${challenge}`;

/** A fresh passkey signature over exactly what is approved. */
export class StepUp {
  readonly #statements: ExpiringPool<Statement>;
  readonly #passkeys: Passkeys;
  readonly #sessions: Sessions;

  constructor(parts: { passkeys: Passkeys; sessions: Sessions; clock: Clock }) {
    this.#statements = new ExpiringPool(MAX_STEP_UPS, STEP_UP_MS, parts.clock);
    this.#passkeys = parts.passkeys;
    this.#sessions = parts.sessions;
  }

  async begin(
    session: WebSession,
    decision: Decision,
    shownSha: string,
  ): Promise<PublicKeyCredentialRequestOptionsJSON> {
    const approval = approvalOf(decision);
    if (approval.sha !== shownSha) {
      throw new WhrError(
        'conflict',
        'This review is for another commit than the page shows. Reload and read it again.',
      );
    }
    const site = siteOf(session.origin);
    const statement: Statement = { v: 1, nonce: generateToken(), origin: site.origin, decisions: [approval] };
    const options = await generateAuthenticationOptions({
      rpID: site.rpId,
      challenge: challengeOf(statement),
      userVerification: 'required',
      timeout: STEP_UP_MS,
      allowCredentials: this.#passkeys.requiredAt(site).map(({ credentialId, transports }) => ({
        id: credentialId,
        transports: transports as AuthenticatorTransportFuture[],
      })),
    });
    this.#statements.add(keyOf(session, options.challenge), statement);
    return options;
  }

  /** Approves the Decision `id`, if that is what was signed and it still says the same. */
  async finish(session: WebSession, decisions: AnswerableDecisions, id: string, signed: Signed): Promise<Decision> {
    const statement = this.#statements.take(keyOf(session, signed.challenge));
    if (statement === undefined) {
      throw new WhrError(
        'forbidden',
        'A passkey prompt is good once, for two minutes. Nothing was approved; try again.',
      );
    }
    return this.#passkeys.verify(siteOf(session.origin), signed, (passkey) => {
      if (!this.#sessions.isLive(session.id)) {
        throw new WhrError('unauthorized', 'Your session has ended, and nothing was approved. Sign in again.');
      }
      const approval = approvalOf(decisions.get(id));
      if (canonicalJson([approval]) !== canonicalJson(statement.decisions)) {
        throw new WhrError('conflict', 'This review is not the one that the passkey signed. Reload and read it again.');
      }
      const receipt = canonicalJson(receiptOf(statement, signed.assertion, passkey));
      const by = { actor: `passkey:${passkey.id}`, via: 'passkey', receipt } as const;
      return decisions.answer(approval.id, { option: approval.option, sha: approval.sha }, by);
    });
  }
}
