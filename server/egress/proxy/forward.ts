import { type IncomingMessage, type ServerResponse, request as send } from 'node:http';
import { finished } from 'node:stream';
import type { Exchange } from './exchange.ts';
import { HeldBody } from './held-body.ts';
import { relay } from './relay.ts';
import { PLAIN_PORT, parsePlainTarget } from './target.ts';
import { wrongCredentials } from './upstream-proxy.ts';

const HOP_BY_HOP = [
  ...['connection', 'keep-alive', 'proxy-connection', 'proxy-authenticate', 'proxy-authorization'],
  ...['te', 'trailer', 'transfer-encoding', 'upgrade', 'expect'],
];

/** Names and values in turn. The length is always kept, so that no body can pass for a further request. */
function endToEnd({ rawHeaders, headers }: IncomingMessage, ...more: string[]): string[] {
  const named = (headers.connection ?? '').split(',').map((name) => name.trim().toLowerCase());
  const dropped = new Set([...HOP_BY_HOP, ...more, ...named.filter((name) => name !== 'content-length')]);
  return rawHeaders.filter((_, index) => !dropped.has(rawHeaders[index - (index % 2)]?.toLowerCase() ?? ''));
}

/** Serves one plain request, on a connection of its own. */
export async function forward(exchange: Exchange, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { host, path } = parsePlainTarget(request);
  const body = new HeldBody(request);
  const { socket, via } = await exchange.connect(host, PLAIN_PORT, body);
  const headers = ['Host', host, ...endToEnd(request, 'host'), 'Connection', 'close'];
  if (request.headers['transfer-encoding']) headers.push('Transfer-Encoding', 'chunked');
  // What stands in a URL or a header leaves the sandbox as a body does.
  exchange.count(path.length + headers.join('').length, 0);
  if (via) headers.push(...Object.entries(via.headers).flat());

  exchange.stopWhenSilent();
  await exchange.until((finish, fail) => {
    const target = via ? `http://${host}${path}` : path;
    const outgoing = send({ method: request.method, path: target, headers, createConnection: () => socket });
    let isHeard = false;
    outgoing.on('error', (error) => isHeard || fail(error)).on('close', () => isHeard || fail(undefined));
    outgoing.on('response', (reply) => {
      isHeard = true;
      if (via && reply.statusCode === 407) return fail(wrongCredentials());
      try {
        response.writeHead(reply.statusCode ?? 502, endToEnd(reply)).flushHeaders();
      } catch (error) {
        return fail(error);
      }
      exchange.isAnswered = true;
      exchange.meter(reply, 'down');
      finished(reply, (error) => error && fail(error));
      relay(reply, response.on('finish', finish).on('error', fail));
    });
    for (const chunk of body.chunks.splice(0)) {
      exchange.count(chunk.length, 0);
      outgoing.write(chunk);
    }
    exchange.meter(request, 'up');
    request.pipe(outgoing);
  });
  // The server may have answered before it had the whole body.
  request.unpipe().resume();
}
