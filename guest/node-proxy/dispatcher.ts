import { Agent, buildConnector, type Dispatcher } from 'undici';
import { openTunnel, proxyFor } from './way-out.ts';

/** undici's own proxy agents tunnel plain requests too, and tunnels go to port 443 only. */
class ThroughProxy extends Agent {
  override dispatch(options: Agent.DispatchOptions, handler: Dispatcher.DispatchHandlers): boolean {
    const { protocol, hostname, origin } = new URL(options.origin ?? '');
    const isPlain = protocol === 'http:' && options.path.startsWith('/') && proxyFor(hostname);
    return super.dispatch(isPlain ? { ...options, path: origin + options.path } : options, handler);
  }
}

export function createDispatcher(): Dispatcher {
  const direct = buildConnector({ autoSelectFamily: true } as buildConnector.BuildOptions);
  return new ThroughProxy({
    connect(options, done) {
      const proxy = proxyFor(options.hostname);
      if (!proxy) return direct(options, done);
      if (options.protocol === 'http:')
        return direct({ ...options, hostname: proxy.host, port: `${proxy.port}` }, done);
      openTunnel(proxy, `${options.hostname}:${options.port || 443}`)
        .then((httpSocket) => direct({ ...options, httpSocket }, done))
        .catch((error) => done(error, null));
    },
  });
}
