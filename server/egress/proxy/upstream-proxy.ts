import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, type SecureContext } from 'node:tls';
import { errnoOf, WhrError } from '../../../lib/errors.ts';
import type { SecretFiles } from '../../secrets/secret-files.ts';
import { unreachable } from './refusal.ts';

export interface ProxyCredentials {
  user: string;
  password: string;
}

export function proxyUrlProblem(text: string): string | undefined {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.username || url?.password) return 'must hold no user or password; put them in proxy_credentials_file';
  const isOrigin = url && ['http:', 'https:'].includes(url.protocol) && url.href === `${url.origin}/`;
  return isOrigin ? undefined : 'must be an http or https URL with no path, such as http://proxy.example.com:3128';
}

export function readCredentials(secrets: Pick<SecretFiles, 'read'>, path: string): ProxyCredentials {
  const [, user, password] = /^([^:\p{Cc}]+):(\P{Cc}+)$/u.exec(secrets.read(path)) ?? [];
  if (user && password) return { user, password };
  throw new WhrError('usage', `${path} must hold one line of the form user:password. Correct it.`);
}

/** The operator's own proxy. It is dialled wherever it is, and resolves names itself. */
export class UpstreamProxy {
  /** With its port, even a default one. */
  readonly origin: string;
  readonly credentials: ProxyCredentials | undefined;
  /** For each request to it. */
  readonly headers: Record<string, string> = {};
  readonly #url: URL;
  readonly #port: number;
  readonly #trust: SecureContext | undefined;

  constructor(url: string, credentials: ProxyCredentials | undefined, trust: SecureContext | undefined) {
    const problem = proxyUrlProblem(url);
    if (problem) throw new WhrError('usage', `egress.proxy ${problem}.`);
    this.#url = new URL(url);
    this.#port = Number(this.#url.port || (this.#url.protocol === 'https:' ? 443 : 80));
    this.#trust = trust;
    this.origin = `${this.#url.protocol}//${this.#url.hostname}:${this.#port}`;
    this.credentials = credentials;
    if (credentials) {
      const encoded = Buffer.from(`${credentials.user}:${credentials.password}`).toString('base64');
      this.headers['proxy-authorization'] = `Basic ${encoded}`;
    }
  }

  async connect(signal: AbortSignal): Promise<Socket> {
    const host = this.#url.hostname.replace(/^\[|\]$/g, '');
    const place = { host, port: this.#port };
    const isTls = this.#url.protocol === 'https:';
    const socket = isTls
      ? connectTls({ ...place, servername: isIP(host) ? undefined : host, secureContext: this.#trust })
      : connect(place);
    socket.setNoDelay().on('error', () => {});
    try {
      await once(socket, isTls ? 'secureConnect' : 'connect', { signal });
      return socket;
    } catch (error) {
      socket.destroy();
      throw signal.aborted ? signal.reason : unreachable(`The upstream proxy cannot be reached (${errnoOf(error)}).`);
    }
  }

  /** A byte stream to `authority`, which is a host and a port. */
  async tunnel(authority: string, signal: AbortSignal): Promise<Socket> {
    const socket = await this.connect(signal);
    const headers = { host: authority, connection: 'keep-alive', ...this.headers };
    const asking = request({ method: 'CONNECT', path: authority, headers, createConnection: () => socket });
    asking.on('error', () => {}).end();
    const [{ statusCode = 0 }, , early] = (await once(asking, 'connect', { signal }).catch((error) => {
      socket.destroy();
      throw signal.aborted ? signal.reason : unreachable(`The upstream proxy gave no answer (${errnoOf(error)}).`);
    })) as [IncomingMessage, Socket, Buffer];
    if (statusCode >= 200 && statusCode < 300) {
      if (early.length > 0) socket.unshift(early);
      return socket;
    }
    socket.destroy();
    throw statusCode === 407 ? wrongCredentials() : unreachable(`The upstream proxy answered ${statusCode}.`);
  }
}

export const wrongCredentials = () =>
  unreachable('The upstream proxy wants other credentials. Check egress.proxy_credentials_file.');
