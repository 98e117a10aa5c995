import { isDeepStrictEqual } from 'node:util';
import { type HostName, parseHostName } from '../host-name.ts';
import type { Endpoint } from './addresses.ts';
import { splitAuthority } from './target.ts';

/** From "name:port" to "address:port". */
export type Routes = Record<string, string>;

/** The right side of a route. One that is malformed has no address, and so passes no check. */
export function parseEndpoint(text: string): Endpoint {
  const [, ipv6, ipv4, digits] = /^(?:\[(.*:.*)\]|([^:]*)):(\d{1,5})$/.exec(text) ?? [];
  const port = Number(digits);
  return { address: port >= 1 && port <= 65_535 ? (ipv6 ?? ipv4 ?? '') : '', port };
}

/** A route serves a sandbox only if it was in force when that started, and is so still, unchanged. */
export function routeFor(atStart: Routes, now: Routes, host: HostName, port: number): Endpoint | undefined {
  const route = findRoute(now, host, port);
  return isDeepStrictEqual(route, findRoute(atStart, host, port)) ? route : undefined;
}

function findRoute(routes: Routes, host: HostName, port: number): Endpoint | undefined {
  for (const [from, to] of Object.entries(routes)) {
    const source = splitAuthority(from);
    if (source.port === port && parseHostName(source.host) === host) return parseEndpoint(to);
  }
  return undefined;
}
