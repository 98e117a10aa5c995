import { originOfHost, type WebOrigins } from '../../lib/api/web-protocol.ts';
import { WhrError } from '../../lib/errors.ts';

/** One of the addresses at which the web app is served. */
export interface Site {
  origin: string;
  /** The host name, which is what a passkey belongs to. */
  rpId: string;
  /** This is `public_url`, which is always HTTPS. */
  isPublic: boolean;
}

export interface RequestHead {
  method: string;
  host: string | undefined;
  origin: string | undefined;
}

export const isWrite = (method: string) => method !== 'GET' && method !== 'HEAD';

export function siteOf(origin: string): Site {
  const url = new URL(origin);
  return { origin: url.origin, rpId: url.hostname, isPublic: url.protocol === 'https:' };
}

/** The site that a request is for. A write must name it as its Origin too, and a read may name no other. */
export function verifySite(origins: WebOrigins, request: RequestHead): Site {
  const origin = originOfHost(origins, request.host);
  if (origin === undefined) {
    throw new WhrError(
      'forbidden',
      'Workharbor is not served under this host name. Open the address that `whr status` prints, or set `public_url`.',
    );
  }
  if (request.origin !== origin && (request.origin !== undefined || isWrite(request.method))) {
    throw new WhrError('forbidden', `This request did not come from a page of ${origin}. Open that address.`);
  }
  return siteOf(origin);
}
