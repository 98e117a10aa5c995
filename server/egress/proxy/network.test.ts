import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createHttpsServer, get as httpsGet } from 'node:https';
import { BlockList, isIPv4, SocketAddress } from 'node:net';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Config } from '../../config/schema.ts';
import { INSIDE } from '../../runtimes/runtime.ts';
import { temporaryFolder } from '../../store/store.fixture.ts';
import { egressConfigProblems } from './config-problems.ts';
import {
  clientHello,
  connectTo,
  get,
  listen,
  makeCertificate,
  openNetwork,
  PUBLIC,
  startProxy,
  startUpstreamProxy,
} from './proxy.fixture.ts';

const OWN = ['127.0.0.1/8', '10.0.0.2/24', '11.0.0.7/24', '2a0f:1:2:3::9/128', '2a0f:aa::1/48', 'fe80::1/64'];

/** The addresses that are dialled if a.test resolves to `answer`, or the refusal. Nothing is really dialled. */
function resolving(options) {
  let answer;
  const { network, config, dialled } = openNetwork({ resolver: async () => answer, interfaces: () => OWN, ...options });
  return async (...addresses) => {
    answer = addresses;
    const refusal = await network.open('a.test', 443, config.egress.routes, new AbortController().signal).then(
      () => undefined,
      (error) => error,
    );
    const tried = dialled.splice(0).map(({ address }) => address);
    return refusal && tried.length === 0 ? refusal.result : tried;
  };
}

describe('a name is refused if one of its addresses is', () => {
  test.each([
    ['loopback or nothing', '127.0.0.1 127.9.9.9 0.0.0.0 ::1 ::'],
    ['private', '10.0.0.1 172.31.255.255 192.168.0.1 100.64.0.1 fd00::1 fec0::1'],
    ['link-local or for metadata', '169.254.169.254 fe80::2 fe80::2%eth0 168.63.129.16 fd00:ec2::254'],
    ['multicast or reserved', '224.0.0.1 240.0.0.1 255.255.255.255 198.18.0.1 192.0.2.1 ff02::1 2001:db8::1 4000::1'],
    [
      'a wrapped private one',
      '::ffff:a00:1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001:0:b16:212c::f5ff:fffe',
    ],
    ["this host's own", '11.0.0.7 ::ffff:11.0.0.7 64:ff9b::b00:7 2a0f:1:2:3::9'],
    ['in an IPv6 prefix of this host', '2a0f:1:2:3::10 2a0f:aa:0:5::1'],
    ['no address', 'b.test 011.22.33.44 184549377'],
  ])('%s', async (_what, addresses) => {
    const dial = resolving();
    for (const address of addresses.split(' '))
      expect([address, await dial(PUBLIC, address)]).toEqual([address, 'refused']);
  });
});

test('what is dialled is the very answer, and only if a second opinion calls it public', async () => {
  const closed = new BlockList();
  const ranges =
    '0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 ' +
    '192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3';
  const subnets = ranges.split(' ').map((range) => range.split('/'));
  for (const [base, bits] of subnets) closed.addSubnet(base, Number(bits));
  const dotted = (n) => [24, 16, 8, 0].map((shift) => (n >>> shift) & 255).join('.');
  const hex = (n) => `${(n >>> 16).toString(16)}:${(n & 0xffff).toString(16)}`;
  const edges = subnets.flatMap(([base, bits]) => {
    const start = base.split('.').reduce((sum, part) => sum * 256 + Number(part), 0);
    return [start, start + 2 ** (32 - bits)];
  });
  const nearEdge = fc
    .tuple(fc.constantFrom(...edges), fc.integer({ min: -2, max: 2 }))
    .map(([edge, step]) => edge + step);
  const forms = [
    dotted,
    (n) => `::ffff:${dotted(n)}`,
    (n) => `0:0:0:0:0:FFFF:${hex(n)}`,
    (n) => `64:ff9b::${dotted(n)}`,
    (n) => `2002:${hex(n)}::1`,
    (n) => `2001:0:b16:212c::${hex(~n)}`,
  ];
  const canonical = (address) => new SocketAddress({ address, family: isIPv4(address) ? 'ipv4' : 'ipv6' }).address;
  const dial = resolving();
  const agrees = async (n, form) => {
    const outcome = await dial(form(n));
    if (closed.check(dotted(n))) expect(outcome).toBe('refused');
    else expect(outcome.map(canonical)).toEqual([canonical(form(n))]);
  };
  const property = fc.asyncProperty(fc.oneof(nearEdge, fc.integer()), fc.constantFrom(...forms), agrees);
  await fc.assert(property, { seed: 1, numRuns: 2000 });

  const agreesInIpv6 = async (address) => {
    const outcome = await dial(address);
    if (outcome === 'refused') return;
    expect(outcome.map(canonical)).toEqual([canonical(address)]);
    expect(canonical(address)).toMatch(/^([23][\da-f]{3}:|::ffff:|64:ff9b::)/);
  };
  await fc.assert(fc.asyncProperty(fc.ipV6(), agreesInIpv6), { seed: 2, numRuns: 2000 });
});

test('a name is resolved once, and its other addresses are tried when one fails or hangs', async () => {
  const addresses = ['2a0f:9::1', '11.0.0.8', PUBLIC];
  const answers = [addresses, ['127.0.0.1']];
  const tried = [];
  const { network } = openNetwork({
    resolver: async () => answers.shift(),
    async dialler({ address }) {
      if (tried.push(address) === 1) throw new Error('no route');
      return address === PUBLIC ? new PassThrough() : new Promise(() => {});
    },
  });
  await network.open('a.test', 443, {}, new AbortController().signal);
  expect([tried, answers.length]).toEqual([addresses, 1]);
});

test('a name that has no address, or none that answers, has failed', async () => {
  expect(await resolving()()).toBe('failed');
  expect(await resolving({ resolver: () => Promise.reject(new Error('no such name')) })()).toBe('failed');
  expect(await resolving({ dialler: () => Promise.reject(new Error('refused')) })(PUBLIC, PUBLIC)).toBe('failed');
});

test.each([
  ['A.test.:443', '10.0.0.9:7420', ['10.0.0.9']],
  ['a.test:443', '[::1]:8443', ['::1']],
  ['a.test:80', '10.0.0.9:80', [PUBLIC]],
  ...['169.254.169.254:80', '[::ffff:a9fe:a9fe]:80', '[fe80::2]:80', 'b.test:80'].map((to) => [
    'a.test:443',
    to,
    'refused',
  ]),
  ...['127.0.0.2', '[::1]', '[::ffff:127.0.0.1]', '0.0.0.0', '10.0.0.2'].map((own) => [
    'a.test:443',
    `${own}:7420`,
    'refused',
  ]),
])('the route from %s to %s gives %j', async (from, to, outcome) => {
  expect(await resolving({ egress: { routes: { [from]: to } }, ownPorts: () => [7420] })(PUBLIC)).toEqual(outcome);
});

test('the config check names each bad pattern, route and proxy', () => {
  const check = (egress) => egressConfigProblems(Config.parse({ egress }).egress).map(({ path }) => path.join(' '));
  const routes = { 'a.test:443': '[fd00::5]:8443', 'a.test:80': '127.0.0.1:8080' };
  expect(check({ allow: ['*.a.test'], routes, proxy: 'http://proxy.test:3128' })).toEqual([]);
  const bad = { 'a.test:22': '10.0.0.1:22', 'b.test:80': '169.254.0.1:80', 'c.test:80': '10.0.0.1:0' };
  expect(
    check({ allow: ['a.test', '*'], no_proxy: ['a.test:80'], routes: bad, proxy: 'http://me@proxy.test' }),
  ).toEqual(
    ['allow 1', 'no_proxy 0', ...Object.keys(bad).map((from) => `routes ${from}`), 'proxy'].map(
      (path) => `egress ${path}`,
    ),
  );
});

describe.each(['http', 'https'])('an upstream %s proxy', (scheme) => {
  async function start() {
    const certificate = makeCertificate();
    const greet = (_request, response) => response.end('hello');
    const ports = { 80: await listen(createServer(greet)), 443: await listen(createHttpsServer(certificate, greet)) };
    const upstream = await startUpstreamProxy(ports, scheme === 'https' ? certificate : undefined);
    const egress = { ...upstream.egress, no_proxy: ['*.a.test'], ca_files: [certificate.caFile] };
    return { ...upstream, ...(await startProxy({ egress, port: ports[80] })) };
  }

  test('gets the requests of sandboxes and the supervisor, with its credentials, but not those in no_proxy', async () => {
    const { ask, open, network, seen, resolved } = await start();
    expect([await ask(get('a.test')), await ask(get('x.a.test'))].join()).toMatch(/hello.*hello/s);
    const client = open(connectTo('a.test:443'), await clientHello('a.test'));
    await expect.poll(() => client.heard).toContain('\r\n\r\n\x16\x03');
    const url = new URL('https://b.test:8443/');
    const [reply] = await once(httpsGet(url, { agent: network.agentFor(url) }), 'response');
    expect(await text(reply)).toBe('hello');
    expect([seen, resolved]).toEqual([
      ['GET http://a.test/', 'CONNECT a.test:443', 'CONNECT b.test:8443'],
      ['x.a.test'],
    ]);
    expect(network.problems()).toEqual([expect.stringContaining('weaker')]);
  });

  test('is not gone around when its credentials are wrong or unusable', async () => {
    const { ask, network, egress, dialled } = await start();
    writeFileSync(egress.proxy_credentials_file, 'someone:else');
    for (const request of [get('a.test'), connectTo('a.test:443')])
      expect(await ask(request)).toContain('other credentials');
    writeFileSync(egress.proxy_credentials_file, 'no colon here');
    expect([await ask(get('a.test')), dialled]).toEqual([expect.stringContaining('`whr status` says why'), []]);
    expect(network.problems()[1]).toContain('user:password');
  });
});

test("extra CAs join the system's, without the keys beside them, and an unusable file is reported", async () => {
  const { caFile, key } = makeCertificate();
  const folder = temporaryFolder();
  const [mixed, empty] = [join(folder, 'mixed.pem'), join(folder, 'empty.pem')];
  writeFileSync(mixed, key + readFileSync(caFile));
  writeFileSync(empty, '');
  const url = new URL('https://a.test');
  const { network, config } = openNetwork();
  await network.prepare();
  expect([network.environment().SSL_CERT_FILE, network.agentFor(url), network.problems()]).toEqual([
    undefined,
    undefined,
    [],
  ]);

  config.egress.ca_files = [mixed, empty, join(folder, 'missing.pem')];
  const bundle = readFileSync(network.settingsFor(url).caBundle, 'utf8');
  expect(bundle.endsWith(readFileSync(caFile, 'utf8'))).toBe(true);
  expect([bundle.split('BEGIN').length > 50, bundle.includes('PRIVATE')]).toEqual([true, false]);
  expect(network.problems()).toEqual([expect.stringContaining('no PEM'), expect.stringContaining('ENOENT')]);
  writeFileSync(empty, readFileSync(caFile));
  expect(network.problems()).toHaveLength(1);
});

test('a route serves a sandbox only if it started with it, and it is unchanged', async () => {
  const route = (address) => (address ? { 'a.test:443': `${address}:443` } : {});
  const reached = async (atStart, now) => {
    const { network, dialled } = openNetwork({ egress: { routes: route(now) } });
    await network.open('a.test', 443, route(atStart), new AbortController().signal);
    return dialled[0].address;
  };
  expect(await reached('10.0.0.5', '10.0.0.5')).toBe('10.0.0.5');
  expect(await reached(undefined, '10.0.0.5')).toBe(PUBLIC);
  expect(await reached('10.0.0.5', '10.0.0.6')).toBe(PUBLIC);
  expect(await reached('10.0.0.5', undefined)).toBe(PUBLIC);
});

test('npm and wget are given the bundle with the extra CAs', async () => {
  const { network, tools } = openNetwork({ egress: { ca_files: [makeCertificate().caFile] } });
  await network.prepare();
  const { npm_config_cafile, WGETRC, SSL_CERT_FILE } = network.environment();
  expect(npm_config_cafile).toBe(SSL_CERT_FILE);
  expect(readFileSync(WGETRC.replace(INSIDE.tools, tools.folder), 'utf8')).toBe(`ca_certificate = ${SSL_CERT_FILE}\n`);
});
