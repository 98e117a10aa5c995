import type { IncomingMessage } from 'node:http';
import { type HostName, parseHostName } from '../host-name.ts';
import { Refusal } from './refusal.ts';

export const TUNNEL_PORT = 443;
export const PLAIN_PORT = 80;

const LOGGED_CHARACTERS = 255;
const ABSOLUTE_FORM = /^([a-z]+):\/\/([^/?#]*)(.*)$/is;

/** A request as the client wrote it, for the egress log. */
export interface Written {
  host: string;
  port: number | null;
  method: string;
}

export function splitAuthority(authority: string): { host: string; port: number | null } {
  const [, host = authority, port] = /^(.*):(\d{1,5})$/s.exec(authority) ?? [];
  return { host, port: port === undefined ? null : Number(port) };
}

export function describe(method: string, target: string): Written {
  const [, scheme, authority = target] = ABSOLUTE_FORM.exec(target) ?? [];
  // What stands before an "@" is a password, and a path may hold a token.
  const { host, port } = splitAuthority(authority.replace(/^.*@|[/?#].*$/gs, ''));
  return {
    host: parseHostName(host) ?? host.slice(0, LOGGED_CHARACTERS),
    port: port ?? (scheme?.toLowerCase() === 'http' ? PLAIN_PORT : null),
    method: method.slice(0, 32),
  };
}

function requireName(text: string): HostName {
  const host = parseHostName(text);
  if (host) return host;
  throw new Refusal(403, 'The host must be a plain DNS name. IP addresses are refused.');
}

export function parseTunnelTarget(target: string): HostName {
  const { host, port } = splitAuthority(target);
  const name = requireName(host);
  if (port !== TUNNEL_PORT) throw new Refusal(403, `Tunnels go to port ${TUNNEL_PORT} only.`);
  return name;
}

export function parsePlainTarget(request: IncomingMessage): { host: HostName; path: string } {
  const [, scheme, authority = '', rest = ''] = ABSOLUTE_FORM.exec(request.url ?? '') ?? [];
  if (scheme?.toLowerCase() === 'https') {
    const fix = 'Update the client, or turn off its own proxy support (in axios, `proxy: false`).';
    throw new Refusal(400, `An https:// URL needs a CONNECT tunnel, but this client sent it in the clear. ${fix}`);
  }
  if (scheme?.toLowerCase() !== 'http') {
    throw new Refusal(400, 'This is a proxy. Send it a whole http:// URL, or CONNECT for https.');
  }
  const target = splitAuthority(authority);
  const host = requireName(target.host);
  if ((target.port ?? PLAIN_PORT) !== PLAIN_PORT) {
    throw new Refusal(403, `Plain requests go to port ${PLAIN_PORT} only.`);
  }
  const named = (request.headersDistinct.host ?? []).map(splitAuthority);
  const agrees = named.every((name) => parseHostName(name.host) === host && (name.port ?? PLAIN_PORT) === PLAIN_PORT);
  if (!agrees || named.length > 1 || (named.length === 0 && request.httpVersion !== '1.0')) {
    throw new Refusal(400, "There must be one Host header, and it must name the URL's host.");
  }
  // An upstream proxy would echo the request, with its own credentials in it.
  if (request.method === 'TRACE') throw new Refusal(405, 'TRACE is not passed on.');
  return { host, path: rest.startsWith('/') ? rest : `/${rest}` };
}
