import { Agent, buildConnector, type Dispatcher } from 'undici';
import { WaitingRequests } from './waiting-requests.ts';
import { openTunnel, proxyFor } from './way-out.ts';

const waiting = new WaitingRequests();

/** undici's own proxy agents tunnel plain requests too, and tunnels go to port 443 only. */
class ThroughProxy extends Agent {
  override dispatch(options: Agent.DispatchOptions, handler: Dispatcher.DispatchHandlers): boolean {
    const { protocol, hostname, origin } = new URL(options.origin ?? '');
    if (!proxyFor(hostname)) return super.dispatch(options, handler);
    if (protocol === 'http:') {
      return super.dispatch(
        options.path.startsWith('/') ? { ...options, path: origin + options.path } : options,
        handler,
      );
    }
    const watched = waiting.add(hostname, handler);
    return !watched || super.dispatch(options, watched);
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
      openTunnel(proxy, `${options.hostname}:${options.port || 443}`, waiting.signalFor(options.hostname))
        .then((httpSocket) => direct({ ...options, httpSocket }, done))
        .catch((error) => done(error, null));
    },
  });
}
