import { setMaxListeners } from 'node:events';
import { DecoratorHandler, type Dispatcher } from 'undici';

type Handler = Dispatcher.DispatchHandlers;

/**
 * The requests that have no connection yet, by host. undici lets a request be aborted only once it has one, and does not
 * say which request a connection is for. So a host's held tunnels are given up when no request is left to want them.
 */
export class WaitingRequests {
  readonly #hosts = new Map<string, { waiting: number; hasQuitter: boolean; gaveUp: AbortController }>();

  signalFor(host: string): AbortSignal | undefined {
    return this.#hosts.get(host)?.gaveUp.signal;
  }

  /** Returns the handler to dispatch in place of this one, or undefined if the request is aborted already. */
  add(host: string, handler: Handler): Handler | undefined {
    const entry = this.#hosts.get(host) ?? { waiting: 0, hasQuitter: false, gaveUp: new AbortController() };
    setMaxListeners(0, entry.gaveUp.signal);
    this.#hosts.set(host, entry);
    entry.waiting++;
    let isWaiting = true;
    let quit: Error | undefined;
    const leave = () => {
      if (!isWaiting) return;
      isWaiting = false;
      if (--entry.waiting > 0) return;
      this.#hosts.delete(host);
      if (entry.hasQuitter) entry.gaveUp.abort();
    };

    handler.onConnect?.((reason) => {
      if (!isWaiting) return;
      quit = reason ?? new Error('The request was aborted.');
      entry.hasQuitter = true;
      leave();
      handler.onError?.(quit);
    });
    if (quit) return undefined;
    return Object.assign(new DecoratorHandler(handler), {
      onConnect(...given: Parameters<NonNullable<Handler['onConnect']>>) {
        leave();
        if (quit) given[0](quit);
        else handler.onConnect?.(...given);
      },
      onError(error: Error) {
        leave();
        if (!quit) handler.onError?.(error);
      },
    });
  }
}
