import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { errnoOf } from '../../../lib/errors.ts';
import type { HostName } from '../host-name.ts';
import type { CheckedAddress, Interfaces } from './addresses.ts';
import { unreachable } from './refusal.ts';

/** Every address of the name. */
export type Resolver = (host: HostName) => Promise<string[]>;
/** Gives a connected socket. The signal only ends the attempt. */
export type Dialler = (target: CheckedAddress, signal: AbortSignal) => Promise<Socket>;

/** How long one address has before the next is tried beside it. */
const HEAD_START_MS = 250;
const MAX_ATTEMPTS = 16;

export const systemResolver: Resolver = async (host) =>
  (await lookup(host, { all: true })).map(({ address }) => address);

export const systemInterfaces: Interfaces = () =>
  Object.values(networkInterfaces())
    .flatMap((entries) => entries ?? [])
    .map(({ cidr, address, family }) => cidr ?? `${address}/${family === 'IPv4' ? 32 : 64}`);

export const systemDialler: Dialler = async ({ address, port }, signal) => {
  const socket = connect({ host: address, port, noDelay: true }).on('error', () => {});
  try {
    await once(socket, 'connect', { signal });
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
};

/** The first of the addresses to answer, in their order of preference. */
export async function dialFirst(targets: CheckedAddress[], dialler: Dialler, signal: AbortSignal): Promise<Socket> {
  signal.throwIfAborted();
  const waiting = targets.slice(0, MAX_ATTEMPTS);
  const over = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Socket>((resolve, reject) => {
    let left = waiting.length;
    const win = (socket: Socket) => {
      if (over.signal.aborted) return void socket.destroy();
      resolve(socket);
      over.abort();
    };
    const tryNext = () => {
      clearTimeout(timer);
      const target = waiting.shift();
      if (!target || over.signal.aborted) return;
      timer = setTimeout(tryNext, HEAD_START_MS);
      dialler(target, AbortSignal.any([over.signal])).then(win, (error) => {
        if (--left > 0) tryNext();
        else reject(unreachable(`The host cannot be reached (${errnoOf(error) ?? 'no answer'}).`));
      });
    };
    signal.addEventListener('abort', () => reject(signal.reason), { signal: over.signal });
    tryNext();
  }).finally(() => {
    clearTimeout(timer);
    over.abort();
  });
}
