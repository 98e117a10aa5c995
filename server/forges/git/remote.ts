import { realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { WhrError } from '../../../lib/errors.ts';
import { LOOPBACK_HOSTS } from '../../config/schema.ts';
import { SECRET_FORMATS } from '../../secrets/formats.ts';

declare const checked: unique symbol;

/** `url` is what git is given. It holds no secret, so it can be shown. */
type Address =
  { protocol: 'file' | 'ssh'; url: string } | { protocol: 'http' | 'https'; url: string; origin: string; user: string };

/** An address that git may be given. Only `parseRemote` makes one. */
export type Remote = Address & { readonly [checked]: true };

const USER = String.raw`(?:\w[\w.+-]*@)?`;
const HOST = String.raw`(?:\w[\w.-]*|\[[\da-fA-F:]+\])`;
const SSH_URL = new RegExp(String.raw`^ssh://${USER}${HOST}(?::\d{1,5})?/(?!-)[\w.~/+@%-]+$`);
const SCP_STYLE = new RegExp(String.raw`^${USER}${HOST}:(?!-|//)[\w.~/+-]+$`);

/** No refusal repeats the address, which may hold a password. */
const refuse = (message: string) => new WhrError('usage', message);
const notAnAddress = () =>
  refuse(
    'That is not the address of a git repository. Give https://host/path, ssh://user@host/path, user@host:path or an absolute path.',
  );

/** A path inside `closedFolder` is refused: agents write there, and host git must never run in what they wrote. */
export function parseRemote(text: string, closedFolder: string | null): Remote {
  const address = parseAddress(text);
  if (address.protocol === 'file' && closedFolder !== null && isInside(address.url, closedFolder)) {
    throw refuse(`${address.url} is inside Workharbor's own folder ${closedFolder}. Keep the repository elsewhere.`);
  }
  return address as Remote;
}

function parseAddress(text: string): Address {
  if (/[\p{Cc}\p{Cf}\u2028\u2029]/u.test(text)) throw notAnAddress();
  if (isAbsolute(text)) return { protocol: 'file', url: resolve(text) };
  if (SSH_URL.test(text) || SCP_STYLE.test(text)) return { protocol: 'ssh', url: text };
  if (!/^[a-z]+:\/\/\S+$/i.test(text) || !URL.canParse(text)) throw notAnAddress();
  const url = new URL(text);
  if (url.password || looksLikeToken(url.username)) {
    throw refuse('The URL holds a password or token. Leave it out, and pass it with --token-file.');
  }
  if (url.search || url.hash) throw refuse('The URL has a "?" or "#" part. Give the URL that `git clone` takes.');
  if (url.protocol === 'file:') return parseAddress(pathOf(url));
  if (url.protocol === 'git:' || (url.protocol === 'http:' && !LOOPBACK_HOSTS.includes(url.hostname))) {
    throw refuse(`${url.protocol}// is not encrypted. Give the repository's https or ssh URL.`);
  }
  const protocol = url.protocol.slice(0, -1);
  if (protocol !== 'https' && protocol !== 'http') throw notAnAddress();
  if (!new RegExp(`^${HOST}$`).test(url.hostname) || !/^[\w.+-]*$/.test(url.username)) throw notAnAddress();
  return { protocol, url: url.href.replace(/\/+$/, ''), origin: url.origin, user: url.username };
}

function pathOf(url: URL): string {
  try {
    return fileURLToPath(url);
  } catch {
    throw notAnAddress();
  }
}

function looksLikeToken(user: string): boolean {
  return /\w{32}/.test(user) || SECRET_FORMATS.some(({ pattern }) => user.search(pattern) >= 0);
}

/** Goes by device and inode, so neither a link nor another spelling gets in. */
function isInside(path: string, folder: string): boolean {
  const closed = statSync(folder, { bigint: true });
  for (let place = nearestRealPath(path); ; place = dirname(place)) {
    const { dev, ino } = statSync(place, { bigint: true });
    if (dev === closed.dev && ino === closed.ino) return true;
    if (place === dirname(place)) return false;
  }
}

function nearestRealPath(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return nearestRealPath(dirname(path));
  }
}
