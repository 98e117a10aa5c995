import { execFileSync } from 'node:child_process';
import { once, setMaxListeners } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createHttpServer, request as send } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { Duplex, PassThrough, pipeline } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import { onTestFinished } from 'vitest';
import { Config } from '../../config/schema.ts';
import { Redactor } from '../../secrets/redactor.ts';
import { SecretFiles, writePrivateFile } from '../../secrets/secret-files.ts';
import { temporaryFolder } from '../../store/store.fixture.ts';
import { ToolStore } from '../../tools/tool-store.ts';
import { PROXY_LIMITS } from './limits.ts';
import { Network } from './network.ts';
import { createProxy } from './proxy.ts';

/** Stands for any public address. No test dials it: the dialler that they inject goes to loopback. */
export const PUBLIC = '11.22.33.44';

export async function listen(server) {
  const sockets = new Set();
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** A certificate for a.test, b.test and 127.0.0.1, from a CA of its own. */
export function makeCertificate(folder = temporaryFolder()) {
  const make = (name, ...args) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', `${name}.key`];
    const rest = ['-days', '2', '-subj', `/CN=${name}`, '-out', `${name}.pem`, ...args];
    execFileSync('openssl', ['req', '-x509', ...key, ...rest], { cwd: folder, stdio: 'pipe' });
  };
  make('ca');
  const extensions = ['subjectAltName=DNS:a.test,DNS:b.test,IP:127.0.0.1', 'basicConstraints=CA:FALSE'];
  make('server', '-CA', 'ca.pem', '-CAkey', 'ca.key', ...extensions.flatMap((line) => ['-addext', line]));
  const [key, cert] = ['server.key', 'server.pem'].map((name) => readFileSync(join(folder, name)));
  return { caFile: join(folder, 'ca.pem'), key, cert };
}

/** The first record that a real TLS client sends. */
export async function clientHello(servername) {
  const sent = new PassThrough();
  const socket = Duplex.from({ readable: new PassThrough(), writable: sent }).on('error', () => {});
  const client = connectTls({ socket, servername }).on('error', () => {});
  const [hello] = await once(sent, 'data');
  client.destroy();
  return hello;
}

/** Allows a.test and the names below it, denies denied.test, and holds any other until `answer` is called. */
export function recordingGate(routesAtStart = {}) {
  const rows = [];
  const asked = [];
  const answers = new EventTarget();
  const revocation = new AbortController();
  setMaxListeners(0, answers, revocation.signal);
  return {
    routesAtStart,
    rows,
    asked,
    revoke: () => revocation.abort(),
    answer: () => answers.dispatchEvent(new Event('allowed')),
    record(request) {
      const row = { ...request, result: 'held', up: 0, down: 0, closed: false };
      rows.push(row);
      return {
        settle: (result, reason) => Object.assign(row, { result, reason }),
        count: (up, down) => Object.assign(row, { up: row.up + up, down: row.down + down }),
        close: () => Object.assign(row, { closed: true }),
      };
    },
    async admit(host, gone) {
      asked.push(host);
      if (host === 'denied.test') return { allowed: false, result: 'denied', reason: 'A human said no.' };
      if (!/(^|\.)a\.test$/.test(host)) await once(answers, 'allowed', { signal: gone });
      return { allowed: true, revoked: revocation.signal };
    },
  };
}

/** Unless `options` say otherwise, names resolve to `PUBLIC`, and every dial ends at `port` on loopback. */
export function openNetwork({ egress = {}, port = 0, ...options } = {}) {
  const config = Config.parse({ egress });
  const [resolved, dialled] = [[], []];
  const packageRoot = join(import.meta.dirname, '../../..');
  const tools = new ToolStore({ folder: join(temporaryFolder(), 'tools'), packageRoot });
  const network = new Network({
    config: { current: () => config },
    secrets: new SecretFiles(new Redactor(), []),
    tools,
    ownPorts: () => [],
    interfaces: () => ['127.0.0.1/8'],
    async resolver(host) {
      resolved.push(host);
      return [PUBLIC];
    },
    async dialler(target) {
      dialled.push(target);
      if (!port) return new PassThrough();
      const socket = connect(port, '127.0.0.1');
      await once(socket, 'connect');
      return socket;
    },
    ...options,
  });
  return { network, config, tools, resolved, dialled };
}

/** A proxy on a loopback port. `open` connects, writes its arguments, and gathers what comes back in `heard`. */
export async function startProxy({ limits = {}, ...options } = {}) {
  const world = openNetwork(options);
  const gate = recordingGate(world.config.egress.routes);
  const serve = createProxy({ gate, network: world.network, limits: { ...PROXY_LIMITS, ...limits } });
  // As on the channel, the proxy gets a stream that is no socket.
  const port = await listen(createServer({ allowHalfOpen: true }, (socket) => serve(asStream(socket))));
  const open = (...parts) => {
    const socket = connect({ port, host: '127.0.0.1', noDelay: true }).on('error', () => {});
    socket.heard = '';
    socket.on('data', (chunk) => (socket.heard += chunk.toString('latin1')));
    socket.all = new Promise((resolve) => socket.on('close', () => resolve(socket.heard)));
    for (const part of parts) socket.write(part);
    return socket;
  };
  return { ...world, gate, port, open, ask: (...parts) => open(...parts).all };
}

function asStream(socket) {
  const stream = new Duplex({
    read: () => socket.resume(),
    write: (chunk, _encoding, done) => socket.write(chunk, done),
    final: (done) => socket.end(done),
    destroy: (error, done) => done(socket.destroy() && error),
  });
  socket.on('data', (chunk) => stream.push(chunk) || socket.pause()).on('end', () => stream.push(null));
  socket.on('error', () => stream.destroy());
  return stream;
}

export const connectTo = (target) => `CONNECT ${target} HTTP/1.1\r\nHost: ${target}\r\n\r\n`;
export const get = (host, more = 'Connection: close\r\n') =>
  `GET http://${host}/ HTTP/1.1\r\nHost: ${host}\r\n${more}\r\n`;

/** An upstream proxy that wants credentials, and takes every request to the loopback port that `ports` gives for its own. */
export async function startUpstreamProxy(ports, certificate = undefined) {
  const credentials = 'proxy user:made up \\ words:%';
  const expected = `Basic ${Buffer.from(credentials).toString('base64')}`;
  const seen = [];
  const isKnown = ({ method, url, headers }) =>
    headers['proxy-authorization'] === expected && seen.push(`${method} ${url}`);
  const server = certificate ? createHttpsServer(certificate) : createHttpServer();
  server.on('request', (request, response) => {
    if (!isKnown(request)) return response.writeHead(407, { 'proxy-authenticate': 'Basic' }).end();
    const onward = { host: '127.0.0.1', port: ports[80], path: new URL(request.url).pathname, agent: false };
    request.pipe(send(onward, (reply) => reply.pipe(response)));
  });
  server.on('connect', (request, socket) => {
    if (!isKnown(request))
      return socket.end('HTTP/1.1 407 Who\r\nProxy-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(socket, connect(ports[443], '127.0.0.1'), socket, () => {});
  });
  const proxy = `${certificate ? 'https' : 'http'}://127.0.0.1:${await listen(server)}`;
  const file = join(temporaryFolder(), 'credentials');
  writePrivateFile(file, `${credentials}\n`);
  return { seen, credentials, egress: { proxy, proxy_credentials_file: file } };
}
