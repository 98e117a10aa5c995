/**
 * Every Node process in a sandbox loads this first, because Node itself ignores the proxy variables. It only sets two
 * hooks. The code behind them is loaded by the first request.
 */
import type { ClientRequest, RequestOptions } from 'node:http';
import type { InternalAgent } from './agents.ts';

/** Where `fetch` and every copy of undici look for the dispatcher. */
const DISPATCHER = Symbol.for('undici.globalDispatcher.1');

function hookFetch(): void {
  const settle = (value: unknown) =>
    Object.defineProperty(globalThis, DISPATCHER, { value, writable: true, configurable: true });
  Object.defineProperty(globalThis, DISPATCHER, {
    configurable: true,
    set: settle,
    get() {
      settle(undefined);
      const dispatcher = require('./dispatcher.cjs').createDispatcher();
      Reflect.set(globalThis, DISPATCHER, dispatcher);
      return dispatcher;
    },
  });
}

function hookAgents(): void {
  // The agent alone loads in a fraction of the time that all of `node:http` takes. Later versions warn of that name.
  const { Agent } = require(Number.parseInt(process.versions.node, 10) < 24 ? '_http_agent' : 'node:http');
  const prototype: InternalAgent = Agent.prototype;
  const { addRequest, createSocket } = prototype;
  prototype.addRequest = function (request: ClientRequest, options: RequestOptions, ...rest) {
    return addRequest.call(this, request, require('./agents.cjs').redirectPlain(this, request, options), ...rest);
  };
  prototype.createSocket = function (request, options, done) {
    const proceed = (chosen: RequestOptions) => createSocket.call(this, request, chosen, done);
    require('./agents.cjs').tunnelSecure(this, request, options, proceed, done);
  };
}

// Bun and Deno may read NODE_OPTIONS too, and follow the variables by themselves.
if (!process.versions.bun && !process.versions.deno && !(DISPATCHER in globalThis)) {
  hookFetch();
  hookAgents();
}
