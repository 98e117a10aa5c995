import type { Config } from '../../config/schema.ts';
import { isHostPattern, parseHostName } from '../host-name.ts';
import { routeProblem } from './addresses.ts';
import { parseEndpoint } from './routes.ts';
import { PLAIN_PORT, splitAuthority, TUNNEL_PORT } from './target.ts';
import { proxyUrlProblem } from './upstream-proxy.ts';

/** What the schema cannot say about `egress`. Paths start at the root of the config. */
export function egressConfigProblems(egress: Config['egress']): { path: (string | number)[]; message: string }[] {
  const problems: ReturnType<typeof egressConfigProblems> = [];
  const add = (message: string | undefined, ...path: (string | number)[]) => {
    if (message) problems.push({ path: ['egress', ...path], message });
  };

  for (const key of ['allow', 'no_proxy'] as const) {
    for (const [index, pattern] of egress[key].entries()) {
      if (!isHostPattern(pattern)) add('must be a name such as example.com or *.example.com, with no port', key, index);
    }
  }
  const routed = new Set<string>();
  for (const [from, to] of Object.entries(egress.routes)) {
    const { host, port } = splitAuthority(from);
    const name = parseHostName(host);
    if (!name || (port !== PLAIN_PORT && port !== TUNNEL_PORT)) {
      add(`must have a key of the form "name:${TUNNEL_PORT}" or "name:${PLAIN_PORT}"`, 'routes', from);
    } else if (routed.has(`${name}:${port}`)) add('must not repeat another route', 'routes', from);
    routed.add(`${name}:${port}`);
    add(routeProblem(parseEndpoint(to).address), 'routes', from);
  }
  if (egress.proxy !== undefined) add(proxyUrlProblem(egress.proxy), 'proxy');
  else if (egress.proxy_credentials_file) add('needs egress.proxy', 'proxy_credentials_file');
  return problems;
}
