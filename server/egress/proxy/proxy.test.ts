import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { clientHello, connectTo, get, listen, PUBLIC, startProxy } from './proxy.fixture.ts';

const ESTABLISHED = 'HTTP/1.1 200 Connection established\r\n\r\n';
const statusOf = (reply) => Number(reply.slice(9, 12));
const outcomes = ({ rows }) => rows.map(({ result, closed }) => (closed ? result : 'open'));

/** Its server sends back whatever it gets. */
async function withEcho(options) {
  const received = [];
  const echo = createServer((socket) => socket.on('data', (chunk) => received.push(chunk)).pipe(socket));
  return { received, ...(await startProxy({ port: await listen(echo), ...options })) };
}

async function withSite(options) {
  const requests = [];
  const site = createHttpServer(async (request, response) => {
    const { url, headers } = request;
    requests.push({ url, headers, body: await text(request).catch(() => 'broken') });
    response.writeHead(200, { connection: 'x-hop', 'x-hop': '1', 'x-kept': '1', 'content-length': 5 }).end('hello');
  });
  return { requests, ...(await startProxy({ port: await listen(site), ...options })) };
}

const record = (fragment) => Buffer.concat([Buffer.of(22, 3, 1, fragment.length >> 8, fragment.length), fragment]);

describe('a request is refused, logged and never looked up', () => {
  test.each([
    ['on another port', connectTo('a.test:9999'), 403, { host: 'a.test', port: 9999, method: 'CONNECT' }],
    ['as a tunnel to port 80', connectTo('a.test:80'), 403, { port: 80 }],
    ['as a tunnel with no port', connectTo('a.test'), 403, { port: null }],
    ['as a plain one to port 443', get('a.test:443'), 403, { port: 443, method: 'GET' }],
    ['to an IPv4 address', connectTo('192.0.2.1:443'), 403, { host: '192.0.2.1' }],
    ['to an IPv6 address', get('[2001:db8::1]'), 403, { host: '[2001:db8::1]', port: 80 }],
    ['with a NUL in its host', connectTo('evil.test\0.a.test:443'), 400, { host: 'evil.test\0.a.test' }],
    ['with user info', get('me:secret@a.test'), 403, { host: 'a.test' }],
    ['for an https URL', 'GET https://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n', 400, { host: 'a.test' }],
    ['with a path alone', 'GET /secret HTTP/1.1\r\nHost: a.test\r\n\r\n', 400, { host: '' }],
    ['with another Host', 'GET http://a.test/ HTTP/1.1\r\nHost: b.test\r\n\r\n', 400, {}],
    ['with two Hosts', get('a.test', 'Host: b.test\r\n'), 400, {}],
    ['with no Host', 'GET http://a.test/ HTTP/1.1\r\n\r\n', 400, {}],
    ['with two lengths', get('a.test', 'Content-Length: 1\r\nTransfer-Encoding: chunked\r\n'), 400, {}],
    ['as a TRACE', get('a.test').replace('GET', 'TRACE'), 405, {}],
    ['with a huge head', get('a.test', `X: ${'x'.repeat(500_000)}\r\n`), 431, { host: 'a.test' }],
    ['in another protocol', '\x05\x01\x00', 400, { host: '', method: '' }],
    ['that is too slow', 'CONNECT a.test:443 HTTP/1.1\r\n', 408, { host: 'a.test' }],
  ])('%s', async (_what, request, status, row) => {
    const { ask, gate, resolved } = await startProxy({ limits: status === 408 ? { headMs: 200 } : {} });
    const reply = await ask(request);
    expect(statusOf(reply)).toBe(status);
    expect(gate.rows).toMatchObject([{ ...row, result: 'refused', closed: true }]);
    expect(reply).toContain(`\r\n\r\nWorkharbor: ${gate.rows[0].reason}\n`);
    expect([gate.asked, resolved]).toEqual([[], []]);
  });

  test('when it ends in mid-head', async () => {
    const { open, gate } = await startProxy();
    expect(statusOf(await open('CONNECT a.te').end().all)).toBe(400);
    expect(outcomes(gate)).toEqual(['refused']);
  });

  test('when a human denies it', async () => {
    const { ask, gate, resolved } = await startProxy();
    expect(await ask(connectTo('Denied.Test.:443'))).toMatch(/^HTTP\/1.1 403 Forbidden: A human said no/);
    expect([outcomes(gate), resolved]).toEqual([['denied'], []]);
  });
});

test('a request goes nowhere if the gate fails', async () => {
  for (const part of ['record', 'admit']) {
    const { ask, gate, resolved } = await startProxy();
    gate[part] = () => JSON.parse('the disk is full');
    expect([statusOf(await ask(get('a.test'))), resolved]).toEqual([500, []]);
  }
});

test('whatever a client writes, the name that is looked up is the one that was admitted and logged', async () => {
  const { open, gate, resolved } = await withSite({ limits: { requestBurst: 1000 } });
  const unit = fc.constantFrom(
    'a.test',
    'A.Test',
    'x.',
    'X.',
    '.',
    '@',
    ':80',
    '#',
    '?',
    '\\',
    '%00',
    '\0',
    '\t',
    'denied.test',
  );
  const authority = fc.tuple(fc.string({ unit, maxLength: 2 }), fc.string({ unit, maxLength: 1 }));
  let passed = 0;
  const agrees = async ([before, after]) => {
    for (const list of [gate.rows, gate.asked, resolved]) list.length = 0;
    const url = `http://${before}a.test${after}/`;
    await open(`GET ${url} HTTP/1.0\r\n\r\n`).end().all;
    expect(gate.rows).toHaveLength(1);
    if (resolved.length === 0) return;
    passed++;
    const meant = [new URL(url).hostname.replace(/\.$/, '')];
    expect([resolved, gate.asked, [gate.rows[0].host]]).toEqual([meant, meant, meant]);
  };
  await fc.assert(fc.asyncProperty(authority, agrees), { seed: 1, numRuns: 150 });
  expect(passed).toBeGreaterThan(20);
});

describe('a tunnel', () => {
  test('carries bytes both ways after a hello in any fragments, also when the client has ended its side', async () => {
    const { open, gate, dialled } = await withEcho();
    const hello = await clientHello('A.test');
    for (const size of [hello.length, 100, 1]) {
      const records = [];
      for (let at = 5; at < hello.length; at += size) records.push(record(hello.subarray(at, at + size)));
      const sent = Buffer.concat([...records, Buffer.alloc(300_000, 'x')]);
      const client = open(connectTo('a.test:443'), sent.subarray(0, 3));
      await once(client, 'data');
      expect((await client.end(sent.subarray(3)).all) === ESTABLISHED + sent.toString('latin1')).toBe(true);
      await expect.poll(() => gate.rows.at(-1)).toMatchObject({ up: sent.length, down: sent.length, closed: true });
    }
    expect([outcomes(gate), dialled[0]]).toEqual([Array(3).fill('allowed'), { address: PUBLIC, port: 443 }]);
  });

  test.each([
    ['names another server', () => clientHello('b.test'), 'is b.test, not a.test'],
    ['names no server', () => clientHello(undefined), 'names one server'],
    ['is not TLS', () => 'SSH-2.0-client\r\n', 'must start with'],
    ['holds two hellos in a record', twoHellos, 'names one server'],
    ['has an endless hello', () => Buffer.concat(Array(9).fill(record(Buffer.alloc(8000, 1)))), 'is over 32 KiB'],
    ['never finishes its hello', async () => (await clientHello('a.test')).subarray(0, 50), 'in time'],
  ])('that %s is closed with nothing sent on', async (_what, first, reason) => {
    const { ask, gate, received } = await withEcho({ limits: reason === 'in time' ? { headMs: 300 } : {} });
    await ask(connectTo('a.test:443'), await first());
    expect([gate.rows, received]).toMatchObject([[{ result: 'refused', reason: expect.stringContaining(reason) }], []]);
  });

  async function twoHellos() {
    const hellos = await Promise.all(['a.test', 'b.test'].map(clientHello));
    return record(Buffer.concat(hellos.map((hello) => hello.subarray(5))));
  }

  test('is closed when its host is revoked', async () => {
    const { open, gate, received } = await withEcho();
    const client = open(connectTo('a.test:443'), await clientHello('a.test'));
    await expect.poll(() => received.length).toBe(1);
    gate.revoke();
    await client.all;
    expect(gate.rows).toMatchObject([{ reason: 'a.test is no longer allowed.', closed: true }]);
  });

  test('is closed when it has been silent', async () => {
    const { ask, gate } = await withEcho({ limits: { idleMs: 100 } });
    await ask(connectTo('a.test:443'), await clientHello('a.test'));
    expect(gate.rows).toMatchObject([{ result: 'allowed', reason: expect.stringContaining('silence'), closed: true }]);
  });

  test('fails in words when its host never answers', async () => {
    const { ask, gate } = await startProxy({ dialler: () => new Promise(() => {}), limits: { connectMs: 50 } });
    expect([statusOf(await ask(connectTo('a.test:443'))), outcomes(gate)]).toEqual([504, ['failed']]);
  });
});

describe('a plain request', () => {
  test('loses its hop-by-hop headers both ways, but never its length', async () => {
    const { ask, requests } = await withSite();
    const hops = 'Connection: close, x-hop, content-length\r\nX-Hop: 1\r\nProxy-Authorization: x\r\nUpgrade: h2c\r\n';
    const body = get('b.test');
    const head = `GET http://A.test.:80?q HTTP/1.1\r\nHost: a.test\r\n${hops}X-Kept: 1\r\nContent-Length: ${body.length}`;
    const reply = await ask(`${head}\r\n\r\n${body}`);
    const headers = { host: 'a.test', connection: 'close', 'x-kept': '1', 'content-length': `${body.length}` };
    expect(requests).toEqual([{ url: '/?q', headers, body }]);
    expect(reply).toMatch(/x-kept.*hello$/s);
    expect(reply).not.toContain('x-hop');
  });

  test('is checked on its own on a connection that is kept alive', async () => {
    const { open, gate, requests } = await withSite();
    const client = open(`${get('a.test', 'Transfer-Encoding: chunked\r\n')}2\r\nhi\r\n0\r\n\r\n`);
    await expect.poll(() => client.heard).toContain('hello');
    client.write(get('x.a.test', '') + get('denied.test', '') + get('a.test', ''));
    expect((await client.all).match(/HTTP\/1.1 \d+/g)).toEqual(['HTTP/1.1 200', 'HTTP/1.1 200', 'HTTP/1.1 403']);
    await expect.poll(() => outcomes(gate)).toEqual(['allowed', 'allowed', 'denied', 'refused']);
    expect(requests.map(({ headers, body }) => headers.host + body)).toEqual(['a.testhi', 'x.a.test']);
  });

  test('is refused if its body is cut short', async () => {
    const { open, gate } = await withSite();
    expect(statusOf(await open(get('a.test', 'Content-Length: 9\r\n'), 'hi').end().all)).toBe(400);
    expect(outcomes(gate)).toEqual(['refused']);
  });

  test.each([
    ['nonsense', 'nonsense\r\n\r\n', /^HTTP\/1.1 502/],
    ['an impossible status', 'HTTP/1.1 012 Odd\r\n\r\n', /^HTTP\/1.1 502/],
    ['half a body', 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n', /(?<!0\r\n\r\n)$/],
  ])('fails if the server sends %s', async (_what, sent, heard) => {
    const { ask, gate } = await startProxy({ port: await listen(createServer((socket) => socket.resume().end(sent))) });
    expect(await ask(get('a.test'))).toMatch(heard);
    expect(outcomes(gate)).toEqual(['failed']);
  });
});

describe('a held request', () => {
  test('is not looked up until it is allowed, and then carries on', async () => {
    const { open, gate, resolved } = await withSite();
    const client = open(get('b.test'));
    await expect.poll(() => gate.asked).toEqual(['b.test']);
    expect(resolved).toEqual([]);
    gate.answer();
    expect(await client.all).toMatch(/hello$/);
  });

  test.each([
    ['resets a tunnel', connectTo('b.test:443'), 'resetAndDestroy'],
    ['closes a tunnel that it has written to', `${connectTo('b.test:443')}early`, 'destroy'],
    ['closes a plain request', get('b.test'), 'destroy'],
  ])('is abandoned if the client %s', async (_what, request, leave) => {
    const { open, gate, resolved } = await startProxy();
    const client = open(request);
    await expect.poll(() => gate.asked).toEqual(['b.test']);
    client[leave]();
    await expect.poll(() => outcomes(gate)).toEqual(['abandoned']);
    expect(resolved).toEqual([]);
  });

  test('for a tunnel is abandoned as soon as its client has closed', async () => {
    const { open, gate } = await startProxy({ limits: { halfClosedMs: 600_000 } });
    await open(connectTo('b.test:443')).end().all;
    expect(outcomes(gate)).toEqual(['abandoned']);
  });

  const upload = (bytes) => get('b.test', `Connection: close\r\nContent-Length: ${bytes}\r\n`);

  test.each([200_000, 900_000])('keeps what came of a body of %i bytes, and sends the rest after it', async (bytes) => {
    const { open, gate, requests } = await withSite();
    const body = Array.from({ length: bytes / 10 }, (_, index) => `${index}`.padEnd(10)).join('');
    const client = open(upload(bytes), body.slice(0, 200_000));
    await expect.poll(() => gate.asked).toEqual(['b.test']);
    gate.answer();
    await expect.poll(() => gate.rows[0].up).toBeGreaterThan(200_000);
    client.write(body.slice(200_000));
    expect(await client.all).toMatch(/hello$/);
    expect(requests[0].body === body).toBe(true);
  });

  test('with a body is not sent on once its client has gone', async () => {
    const { open, gate, resolved } = await withSite();
    await open(upload(200_000), 'x'.repeat(200_000)).end().all;
    gate.answer();
    expect([outcomes(gate), resolved]).toEqual([['abandoned'], []]);
  });

  test('whose body is too large to keep is told to try again', async () => {
    const { ask, resolved } = await withSite();
    expect(await ask(upload(3e6), 'x'.repeat(3e6))).toMatch(/^HTTP.1.1 503 .*b.test waits for the developer/);
    expect(resolved).toEqual([]);
  });
});

test('a client that sends an https URL without a tunnel is told what to do', async () => {
  const { ask } = await startProxy();
  expect(await ask('GET https://a.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n')).toMatch(/^HTTP.1.1 400 .*proxy: false/);
});

describe('a sandbox has a cap on', () => {
  test('held requests, which leaves room for allowed hosts, and on connections', async () => {
    const { open, ask, gate } = await withSite({ limits: { held: 2, connections: 4 } });
    const held = [open(get('b.test')), open(get('b.test'))];
    await expect.poll(() => gate.asked.length).toBe(2);
    expect(await ask(get('b.test'))).toContain('2 requests already wait');
    expect(await ask(get('a.test'))).toMatch(/hello$/);
    for (const client of [open(get('a.test', '')), open(get('a.test', ''))]) await once(client, 'data');
    expect(await ask(get('a.test'))).toContain('may have 4 connections');
    gate.answer();
    expect((await Promise.all(held.map(({ all }) => all))).map(statusOf)).toEqual([200, 200]);
  });

  test('requests that are sent without waiting', async () => {
    const { ask, gate } = await withSite({ limits: { pipelined: 3 } });
    expect(await ask(get('a.test', '').repeat(5000))).toContain('HTTP/1.1 429');
    expect(outcomes(gate)).toEqual(['allowed', 'allowed', 'allowed', 'refused']);
  });

  test('its rate, on new connections and on old ones', async () => {
    const { open, gate } = await withSite({ limits: { requestBurst: 3, requestsPerSecond: 0.001 } });
    open(get('a.test', '').repeat(6));
    await expect.poll(() => outcomes(gate)).toEqual(Array(3).fill('allowed'));
    open(get('a.test'));
    const other = await withSite();
    expect(await other.ask(get('a.test', '').repeat(5) + get('a.test'))).toMatch(/hello$/);
    expect(gate.rows).toHaveLength(3);
  });
});
