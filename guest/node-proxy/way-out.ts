import { request } from 'node:http';
import { connect, type Socket } from 'node:net';
import { OWN_HOSTS } from '../../lib/channel.ts';

export interface ProxyAddress {
  host: string;
  port: number;
}

/** The proxy that the environment names now, unless the host is the sandbox itself. */
export function proxyFor(hostname: string): ProxyAddress | undefined {
  const proxy = process.env.https_proxy ?? process.env.HTTPS_PROXY;
  const name = hostname.toLowerCase().replace(/^\[|\]$/g, '');
  const isOwn = OWN_HOSTS.includes(name) || /^(::ffff:)?127(\.\d+){3}$|^::$|\.localhost$/.test(name);
  const [, host, port] = /^http:\/\/([\w.-]+):(\d+)\/?$/.exec(proxy ?? '') ?? [];
  return host && !isOwn ? { host, port: Number(port) } : undefined;
}

/** It waits while the proxy holds it, until `gaveUp` aborts. A refusal's message has the proxy's reason. */
export function openTunnel(proxy: ProxyAddress, authority: string, gaveUp?: AbortSignal): Promise<Socket> {
  let cancel = () => {};
  return new Promise<Socket>((resolve, reject) => {
    if (gaveUp?.aborted) return reject(gaveUp.reason);
    const connection = connect({ ...proxy, noDelay: true });
    cancel = () => {
      reject(gaveUp?.reason);
      connection.destroy();
    };
    gaveUp?.addEventListener('abort', cancel);
    request({ method: 'CONNECT', path: authority, headers: { host: authority }, createConnection: () => connection })
      .on('error', reject)
      .on('connect', ({ statusCode, statusMessage }, socket) => {
        if (statusCode === 200) return resolve(socket);
        socket.destroy();
        const refusal = new Error(`The proxy answered ${statusCode} for ${authority}. ${statusMessage}`);
        reject(Object.assign(refusal, { code: 'ERR_PROXY_TUNNEL' }));
      })
      .end();
  }).finally(() => gaveUp?.removeEventListener('abort', cancel));
}
