import { type ClientRequest, Agent as HttpAgent, type RequestOptions } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import type { Socket } from 'node:net';
import { openTunnel, proxyFor } from './way-out.ts';

type Options = RequestOptions & { socket?: Socket };

/** The parts of Node's agents that its types leave out. */
export interface InternalAgent {
  createConnection: unknown;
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
export function redirectPlain(agent: InternalAgent, request: ClientRequest, options: Options): Options {
  const proxy = proxyOf(agent, HttpAgent, options);
  if (!proxy || !request.path.startsWith('/')) return options;
  request.path = `http://${options.host}:${options.port}${request.path}`;
  return { ...options, ...proxy };
}

/** Calls `proceed` with the options for a new connection, which for https to another host hold an open tunnel. */
export function tunnelSecure(
  agent: InternalAgent,
  options: Options,
  proceed: (options: Options) => void,
  fail: (error: Error) => void,
): void {
  const proxy = proxyOf(agent, HttpsAgent, options);
  if (!proxy) return void proceed(options);
  openTunnel(proxy, `${options.host}:${options.port}`)
    .then((socket) => proceed({ ...options, socket }))
    .catch(fail);
}
