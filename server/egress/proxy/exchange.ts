import type { Duplex, Readable } from 'node:stream';
import type { Gate, Passage } from '../gate.ts';
import type { HostName } from '../host-name.ts';
import type { HeldBody } from './held-body.ts';
import type { ProxyLimits } from './limits.ts';
import type { Network, Outbound } from './network.ts';
import { Refusal, unreachable } from './refusal.ts';
import type { Written } from './target.ts';

/** What the requests of one sandbox share. */
export interface Shared {
  gate: Gate;
  network: Pick<Network, 'open'>;
  limits: ProxyLimits;
  held: Set<Exchange>;
}

/** One request, from its row in the log to its end. */
export class Exchange {
  readonly client: Duplex;
  readonly limits: ProxyLimits;
  readonly #shared: Shared;
  readonly #stopped = new AbortController();
  readonly #over = new AbortController();
  #passage: Passage | undefined;
  #timer: NodeJS.Timeout | undefined;
  #isAllowed = false;
  /** Whether the client has had the start of a response, so that a refusal can only close the connection. */
  isAnswered = false;

  constructor(shared: Shared, client: Duplex) {
    this.#shared = shared;
    this.client = client;
    this.limits = shared.limits;
  }

  /** Aborts, with a `Refusal`, when the request must end. */
  get signal(): AbortSignal {
    return this.#stopped.signal;
  }

  stop(why: Refusal): void {
    this.#stopped.abort(why);
  }

  /** Logs the request and does `work`. Returns why it failed, if it did. */
  async run(written: Written, work: (exchange: Exchange) => Promise<void>): Promise<Refusal | undefined> {
    const leave = () => this.stop(new Refusal(400, 'The client stopped waiting.', 'abandoned'));
    if (this.client.destroyed) leave();
    this.client.on('close', leave);
    try {
      this.#passage = this.#shared.gate.record(written);
      await work(this);
      return undefined;
    } catch (error) {
      const cause = this.signal.aborted && !(error instanceof Refusal) ? this.signal.reason : error;
      const refusal = cause instanceof Refusal ? cause : new Refusal(500, 'The request could not be checked.');
      if (refusal.result !== 'abandoned' || !this.#isAllowed) this.#passage?.settle(refusal.result, refusal.message);
      return refusal;
    } finally {
      clearTimeout(this.#timer);
      this.client.off('close', leave);
      this.#over.abort();
      this.#passage?.close();
    }
  }

  /** The only way out: nothing is looked up or dialled until the gate has admitted the host. A tunnel has no `body`. */
  async connect(host: HostName, port: number, body?: HeldBody): Promise<Outbound> {
    const revoked = await this.#admit(host, body);
    this.#isAllowed = true;
    this.#passage?.settle('allowed');
    const revoke = () => this.stop(new Refusal(403, `${host} is no longer allowed.`, 'denied'));
    if (revoked.aborted) revoke();
    revoked.addEventListener('abort', revoke);
    this.#atEnd(() => revoked.removeEventListener('abort', revoke));

    this.signal.throwIfAborted();
    this.stopAfter(this.limits.connectMs, new Refusal(504, `${host} did not answer in time.`, 'failed'));
    const { network, gate } = this.#shared;
    const outbound = await network.open(host, port, gate.routesAtStart, this.signal);
    outbound.socket.on('error', () => {});
    this.#atEnd(() => outbound.socket.destroy());
    this.signal.throwIfAborted();
    return outbound;
  }

  /** Replaces the earlier deadline. */
  stopAfter(ms: number, why: Refusal): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.stop(why), ms).unref();
  }

  stopWhenSilent(): void {
    const why = `It was closed after ${this.limits.idleMs / 1000} seconds of silence.`;
    this.stopAfter(this.limits.idleMs, new Refusal(504, why, 'allowed'));
  }

  count(up: number, down: number): void {
    if (this.#over.signal.aborted) return;
    this.#timer?.refresh();
    this.#passage?.count(up, down);
  }

  /** Counts what the stream delivers, which also starts it flowing. */
  meter(stream: Readable, direction: 'up' | 'down'): void {
    stream.on('data', ({ length }: Buffer) => (direction === 'up' ? this.count(length, 0) : this.count(0, length)));
  }

  /** Settles as `start` says, unless the request is stopped first. */
  until(start: (finish: () => void, fail: (error: unknown) => void) => void): Promise<void> {
    return new Promise((resolve, reject) => {
      this.signal.throwIfAborted();
      this.signal.addEventListener('abort', () => reject(this.signal.reason));
      start(resolve, (error) => reject(error instanceof Refusal ? error : unreachable('The connection broke.')));
    });
  }

  async #admit(host: HostName, body: HeldBody | undefined): Promise<AbortSignal> {
    const { gate, held, limits } = this.#shared;
    const tooMany = new Refusal(503, `${limits.held} requests already wait for a human. Try again later.`);
    const gaveUp = new Refusal(400, 'The client closed its side while the request was held.', 'abandoned');
    // A half-closed tunnel can never shake hands, and an agent must hear of its client's end before its turn is over.
    const onEnd = () => this.stopAfter(body ? limits.halfClosedMs : 0, gaveUp);
    // An allowed host is admitted before this runs, so it never counts as held.
    const hold = setImmediate(() => {
      if (held.size >= limits.held) return this.stop(tooMany);
      held.add(this);
      body?.gather(limits.heldBodyBytes, () => {
        const why = `${host} waits for the developer, and this upload is too large to hold. Try again after the answer.`;
        this.stop(new Refusal(503, why));
      });
    });
    if (this.client.readableEnded) onEnd();
    this.client.on('end', onEnd);
    try {
      const admission = await gate.admit(host, this.signal);
      if (admission.allowed) return admission.revoked;
      throw new Refusal(403, admission.reason, admission.result);
    } finally {
      clearImmediate(hold);
      held.delete(this);
      body?.stop();
      this.client.off('end', onEnd);
    }
  }

  #atEnd(cleanUp: () => void): void {
    this.#over.signal.addEventListener('abort', cleanUp);
  }
}
