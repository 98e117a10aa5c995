import { type ClientRequest, Agent as HttpAgent, type RequestOptions } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import type { Socket } from 'node:net';
import { openTunnel, proxyFor } from './way-out.ts';

type Options = RequestOptions & { socket?: Socket };

/** The parts of Node's requests that its types leave out. */
type InternalRequest = ClientRequest & { timeout?: number; _header?: string | null; outputData?: { data: unknown }[] };

/** The parts of Node's agents that its types leave out. */
export interface InternalAgent {
  createConnection: unknown;
  /** Those that wait for a free socket. */
  requests: Record<string, ClientRequest[]>;
  addRequest(request: ClientRequest, options: Options, ...rest: unknown[]): void;
  createSocket(request: ClientRequest, options: Options, done: (error: Error) => void): void;
}

/** An agent that makes its connections in its own way, such as a package manager's proxy agent, is left alone. */
function proxyOf(agent: InternalAgent, kind: typeof HttpAgent, options: Options) {
  const isStock = agent.createConnection === Reflect.get(kind.prototype, 'createConnection');
  if (!isStock || options.socketPath || options.socket || options.lookup) return undefined;
  return proxyFor(options.host ?? 'localhost');
}

/** Turns a plain request into one to the proxy, and returns where to connect. */
export function redirectPlain(agent: InternalAgent, request: InternalRequest, options: Options): Options {
  const proxy = proxyOf(agent, HttpAgent, options);
  if (!proxy || !request.path.startsWith('/')) return options;
  const origin = `http://${options.host}:${options.port}`;
  request.path = origin + request.path;
  // With an Expect header, or headers given as a list, the head is already written, and may be queued.
  const head = request._header;
  if (head) {
    request._header = head.replace(' ', () => ` ${origin}`);
    for (const queued of request.outputData ?? []) if (queued.data === head) queued.data = request._header;
  }
  return { ...options, ...proxy };
}

/** Calls `proceed` with the options for a new connection, which for https to another host hold an open tunnel. */
export function tunnelSecure(
  agent: InternalAgent,
  request: InternalRequest,
  options: Options,
  proceed: (options: Options) => void,
  fail: (error: Error) => void,
): void {
  const proxy = proxyOf(agent, HttpsAgent, options);
  if (!proxy) return void proceed(options);
  const { signal, stop } = watchUntilConnected(agent, request);
  openTunnel(proxy, `${options.host}:${options.port}`, signal)
    .finally(stop)
    .then((socket) => proceed({ ...options, socket }))
    .catch(fail);
}

/** Node leaves a request's timeout and its destruction to its socket, which it does not have while the tunnel is held. */
function watchUntilConnected(agent: InternalAgent, request: InternalRequest) {
  const gaveUp = new AbortController();
  const giveUp = (error?: Error) => {
    const queue = Object.values(agent.requests).find((waiting) => waiting.includes(request));
    // The requests behind it count on this connection.
    if (queue?.some(({ destroyed }) => !destroyed)) return;
    gaveUp.abort(error ?? Object.assign(new Error('socket hang up'), { code: 'ECONNRESET' }));
  };
  const { destroy, timeout } = request;
  request.destroy = (error) => {
    destroy.call(request, error);
    giveUp(error);
    return request;
  };
  if (request.destroyed) giveUp();
  const timer = timeout ? setTimeout(() => request.emit('timeout'), timeout) : undefined;
  return { signal: gaveUp.signal, stop: () => clearTimeout(timer) };
}
