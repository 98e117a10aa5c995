import { Agent, type RequestOptions } from 'node:https';
import type { Duplex } from 'node:stream';
import { connect, type SecureContext } from 'node:tls';
import type { UpstreamProxy } from './upstream-proxy.ts';

const CONNECT_MS = 30_000;

/** For the supervisor's own requests to one configured origin. `proxy` is asked for each new connection. */
export function createAgent(url: URL, proxy: () => UpstreamProxy | undefined, secureContext?: SecureContext): Agent {
  const open = async ({ host, servername }: RequestOptions) => {
    const port = Number(url.port || 443);
    const socket = await proxy()?.tunnel(`${url.hostname}:${port}`, AbortSignal.timeout(CONNECT_MS));
    return connect({ host: host ?? undefined, port, servername, socket, secureContext }).setNoDelay();
  };
  return Object.assign(new Agent({ keepAlive: true, timeout: 5000 }), {
    createConnection(options: RequestOptions, done: (error: Error | null, socket?: Duplex) => void) {
      open(options).then((socket) => done(null, socket), done);
    },
  });
}
