import { finished } from 'node:stream';
import { parseHostName } from '../host-name.ts';
import { readServerName } from './client-hello.ts';
import type { Exchange } from './exchange.ts';
import type { FirstBytes } from './first-bytes.ts';
import { Refusal } from './refusal.ts';
import { relay } from './relay.ts';
import { parseTunnelTarget, TUNNEL_PORT } from './target.ts';

/** Serves a CONNECT until the server has sent its last byte. */
export async function tunnel(exchange: Exchange, target: string, first: FirstBytes): Promise<void> {
  const { client, signal, limits } = exchange;
  const host = parseTunnelTarget(target);
  const { socket } = await exchange.connect(host, TUNNEL_PORT);
  exchange.isAnswered = true;
  client.write('HTTP/1.1 200 Connection established\r\n\r\n');

  exchange.stopAfter(limits.headMs, new Refusal(408, 'No TLS ClientHello came in time.'));
  signal.addEventListener('abort', first.interrupt);
  const named = parseHostName(await readServerName((bytes) => first.take(bytes, signal)));
  if (named !== host) throw new Refusal(403, `The TLS server name is ${named ?? 'not a DNS name'}, not ${host}.`);

  exchange.stopWhenSilent();
  await exchange.until((finish, fail) => {
    const hello = first.release();
    exchange.count(hello.length, 0);
    socket.write(hello);
    exchange.meter(client, 'up');
    exchange.meter(socket, 'down');
    client.pipe(socket);
    relay(socket, client);
    // Once the server has ended, only a failure to deliver what it sent matters.
    finished(socket, { writable: false }, (error) => error && fail(error));
    finished(client, { readable: false }, () => finish());
  });
}
