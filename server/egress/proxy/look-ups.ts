import { errnoOf } from '../../../lib/errors.ts';
import type { HostName } from '../host-name.ts';
import type { Resolver } from './dial.ts';
import { Refusal, unreachable } from './refusal.ts';

const MAX_LOOK_UPS = 64;

/** A look-up cannot be cancelled, so those for one name are shared and their number is capped. Nothing is cached. */
export class LookUps {
  readonly #resolver: Resolver;
  readonly #running = new Map<HostName, Set<(answer: string[] | Refusal) => void>>();

  constructor(resolver: Resolver) {
    this.#resolver = resolver;
  }

  /** At least one address. */
  async resolve(host: HostName, signal: AbortSignal): Promise<string[]> {
    signal.throwIfAborted();
    const waiting = this.#running.get(host) ?? this.#start(host);
    return new Promise((resolve, reject) => {
      const hear = (answer: string[] | Refusal) => (answer instanceof Refusal ? reject(answer) : resolve(answer));
      waiting.add(hear);
      signal.addEventListener('abort', () => waiting.delete(hear) && reject(signal.reason));
    });
  }

  #start(host: HostName) {
    if (this.#running.size >= MAX_LOOK_UPS) throw new Refusal(503, 'Too many names are being looked up. Try again.');
    const waiting = new Set<(answer: string[] | Refusal) => void>();
    const unknown = (why: string) => unreachable(`The name cannot be resolved (${why}).`);
    void this.#resolver(host)
      .then(
        (addresses) => (addresses.length > 0 ? addresses : unknown('no address')),
        (error) => unknown(errnoOf(error) ?? 'no answer'),
      )
      .then((answer) => {
        this.#running.delete(host);
        for (const hear of waiting) hear(answer);
      });
    this.#running.set(host, waiting);
    return waiting;
  }
}
