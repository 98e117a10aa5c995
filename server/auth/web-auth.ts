import type { Passkey, WebSession } from '../../lib/api/objects.ts';
import type { WebOrigins } from '../../lib/api/web-protocol.ts';
import { WhrError } from '../../lib/errors.ts';
import type { EventLog } from '../events/event-log.ts';
import type { Store } from '../store/database.ts';
import { Enrolment } from './enrolment.ts';
import type { Clock } from './expiring-pool.ts';
import { Links } from './links.ts';
import { type Site, siteOf } from './origins.ts';
import { Passkeys, toPasskey } from './passkeys.ts';
import { Sessions } from './sessions.ts';
import { SignIn } from './sign-in.ts';
import { StepUp } from './step-up.ts';

export interface WebAuthOptions {
  store: Store;
  events: EventLog;
  origins: WebOrigins;
  clock?: Clock;
}

/** Who may use the web app. Its fields serve web.sock; links, removal and revocation are for the CLI alone. */
export class WebAuth {
  readonly origins: WebOrigins;
  readonly browserSessions: Sessions;
  readonly signIn: SignIn;
  readonly enrolment: Enrolment;
  readonly stepUp: StepUp;
  readonly #store: Store;
  readonly #events: EventLog;
  readonly #links: Links;
  readonly #passkeys: Passkeys;

  constructor({ store, events, origins, clock = Date.now }: WebAuthOptions) {
    const links = new Links(clock);
    const passkeys = new Passkeys(store, clock);
    const sessions = new Sessions(store, events, clock);
    this.origins = origins;
    this.browserSessions = sessions;
    this.signIn = new SignIn({ passkeys, sessions, links, clock });
    this.enrolment = new Enrolment({ store, events, links, passkeys, sessions });
    this.stepUp = new StepUp({ passkeys, sessions, clock });
    this.#store = store;
    this.#events = events;
    this.#links = links;
    this.#passkeys = passkeys;
  }

  createLink(
    wanted: { name?: string | undefined; public?: boolean | undefined },
    actor: string,
  ): { url: string; expires_at: string } {
    const origin = wanted.public ? this.origins.public : this.origins.local;
    if (origin === undefined) {
      throw new WhrError('usage', 'No `public_url` is configured. Set it in config.json and restart `whr serve`.');
    }
    const site = siteOf(origin);
    this.#events.audit('link.created', actor, { origin: site.origin });
    return this.#links.create(site, { name: wanted.name ?? `Passkey for ${site.rpId}`, actor });
  }

  passkeys(): Passkey[] {
    return this.#passkeys.all().map(toPasskey);
  }

  hasPasskeyAt(site: Site): boolean {
    return this.#passkeys.at(site).length > 0;
  }

  /** Also ends the sessions that it signed in. */
  removePasskey(idPrefix: string, actor: string): Passkey {
    const passkey = toPasskey(this.#passkeys.find(idPrefix));
    this.#store.transaction(() => {
      this.browserSessions.endOfPasskey(passkey.id, actor);
      this.#passkeys.remove(passkey.id);
      this.#events.audit('passkey.removed', actor, { passkey: passkey.id, name: passkey.name, host: passkey.host });
    });
    return passkey;
  }

  sessions(): WebSession[] {
    return this.browserSessions.all();
  }

  endSession(idPrefix: string, actor: string): WebSession {
    const session = this.browserSessions.find(idPrefix);
    this.browserSessions.end(session.id, 'revoked', actor);
    return session;
  }
}
