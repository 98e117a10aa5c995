/** What one sandbox's proxy may cost. */
export const PROXY_LIMITS = {
  connections: 256,
  /** Fewer, so that requests that wait for a human leave room for those to allowed hosts. */
  held: 192,
  /** What is kept of a held request's body. */
  heldBodyBytes: 256 * 1024,
  /** The client of a plain request may finish sending and still read. If it then has to wait this long, it has gone. */
  halfClosedMs: 100,
  /** Requests beyond the rate wait their turn. */
  requestsPerSecond: 200,
  requestBurst: 256,
  /** Requests on one connection that have no answer yet. */
  pipelined: 8,
  headBytes: 32 * 1024,
  helloBytes: 32 * 1024,
  /** For the head of a request, and then again for a ClientHello. */
  headMs: 30_000,
  /** To resolve a name and connect to it. */
  connectMs: 30_000,
  idleMs: 5 * 60_000,
  /** How long a client has to read a refusal. */
  lingerMs: 2000,
};

export type ProxyLimits = typeof PROXY_LIMITS;
