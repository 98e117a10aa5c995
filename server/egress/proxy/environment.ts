import { posix } from 'node:path';
import { OWN_HOSTS, SERVICES } from '../../../lib/channel.ts';
import { INSIDE } from '../../runtimes/runtime.ts';
import { TRUST_FILES, type Trust } from './trust.ts';

const { port } = SERVICES.proxy;

/** What points the usual tools at the proxy. `preload` is relative to the tool store. */
export function proxyEnvironment(preload: string, trust: Trust['added']): Record<string, string> {
  const url = `http://127.0.0.1:${port}`;
  const direct = OWN_HOSTS.join(',');
  const trusted = (file: string) => posix.join(INSIDE.tools, trust?.folder ?? '', file);
  const java = {
    'http.proxyHost': '127.0.0.1',
    'http.proxyPort': port,
    'https.proxyHost': '127.0.0.1',
    'https.proxyPort': port,
    'http.nonProxyHosts': 'localhost|sandbox|127.*|0.0.0.0|[::1]',
    // Without these, Maven 3.9 and Maven 4 read only their settings file.
    'aether.connector.http.useSystemProperties': true,
    'aether.transport.apache.useSystemProperties': true,
    ...(trust && { 'javax.net.ssl.trustStore': trusted(TRUST_FILES.java) }),
  };
  const all = trusted(TRUST_FILES.all);
  return {
    HTTP_PROXY: url,
    http_proxy: url,
    HTTPS_PROXY: url,
    https_proxy: url,
    NO_PROXY: direct,
    no_proxy: direct,
    YARN_HTTP_PROXY: url,
    YARN_HTTPS_PROXY: url,
    NODE_OPTIONS: `--require ${posix.join(INSIDE.tools, preload)}`,
    JAVA_TOOL_OPTIONS: Object.entries(java)
      .map(([name, value]) => `-D${name}=${value}`)
      .join(' '),
    ...(trust && {
      SSL_CERT_FILE: all,
      CURL_CA_BUNDLE: all,
      GIT_SSL_CAINFO: all,
      REQUESTS_CA_BUNDLE: all,
      PIP_CERT: all,
      CARGO_HTTP_CAINFO: all,
      // A cafile in any npmrc would otherwise replace all that Node trusts.
      npm_config_cafile: all,
      WGETRC: posix.join(INSIDE.tools, trust.wgetrc),
      NODE_EXTRA_CA_CERTS: trusted(TRUST_FILES.extra),
    }),
  };
}
