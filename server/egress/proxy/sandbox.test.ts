import { execFileSync } from 'node:child_process';
import { createReadStream, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { join, posix } from 'node:path';
import { Readable } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { SERVICES } from '../../../lib/channel.ts';
import { Guest } from '../../channel/guest.ts';
import { newOrigin, newRepository } from '../../git/git.fixture.ts';
import { BubblewrapRuntime } from '../../runtimes/bubblewrap/bubblewrap.ts';
import { startSandbox } from '../../runtimes/runtime.contract.ts';
import { INSIDE } from '../../runtimes/runtime.ts';
import { capture } from '../../sandboxes/commands.ts';
import { Redactor } from '../../secrets/redactor.ts';
import { temporaryFolder } from '../../store/store.fixture.ts';
import { PROXY_LIMITS } from './limits.ts';
import { listen, makeCertificate, openNetwork, recordingGate } from './proxy.fixture.ts';
import { createProxy } from './proxy.ts';

const OPEN_PROXY = `require('net').connect(${SERVICES.proxy.port}, '127.0.0.1')`;

/** A real sandbox behind a real proxy, with routes to the test's own servers. */
async function start({ plain, secure, caFile, limits }) {
  const tls = `127.0.0.1:${secure ?? plain}`;
  const routes = { 'a.test:80': `127.0.0.1:${plain}`, 'a.test:443': tls, 'b.test:443': tls };
  const { network, tools } = openNetwork({ egress: { routes, ca_files: caFile ? [caFile] : [] }, dialler: undefined });
  await network.prepare();
  const { node, guest: program } = await tools.prepareBase();
  const command = [node, program].map((path) => posix.join(INSIDE.tools, path));
  const runtime = new BubblewrapRuntime({ state: temporaryFolder(), tools: tools.folder, guest: command });
  const { guest } = await startSandbox(runtime, 'a');
  const gate = recordingGate(routes);
  const proxy = createProxy({ gate, network, limits: { ...PROXY_LIMITS, ...limits } });
  const env = { ...network.environment(), HOME: INSIDE.home, PATH: `${posix.dirname(command[0])}:/usr/bin:/bin` };
  const spec = (...argv) => ({ argv, cwd: INSIDE.clone, env });
  const run = async (argv, input) => (await capture(guest, spec(...argv), new Redactor(), input)).output;
  const serve = (channel = guest) => void channel.accept('proxy', proxy).catch(() => {});
  return { runtime, guest, gate, spec, run, serve, sh: (line, input) => run(['bash', '-c', line], input) };
}

/** Serves the files in `folder`, and otherwise says which path was asked for. */
async function startSite(folder = temporaryFolder()) {
  const certificate = makeCertificate();
  const serve = ({ url }, response) => {
    const file = join(folder, url.split('?')[0]);
    response.end(existsSync(file) ? readFileSync(file) : `got ${url}\n`);
  };
  const [plain, secure] = [await listen(createServer(serve)), await listen(createHttpsServer(certificate, serve))];
  return start({ plain, secure, caFile: certificate.caFile });
}

test('nothing gets out until the proxy is accepted, and then curl and git do, and a refusal says why', async () => {
  const { origin } = newOrigin();
  origin.git('update-server-info');
  const { sh, serve, gate } = await startSite(origin.dir);
  expect(await sh('curl -s https://a.test/x; echo $?')).toBe('7\n');
  serve();
  expect(await sh('curl -sS https://a.test/secure http://a.test/plain')).toBe('got /secure\ngot /plain\n');
  expect(await sh('git clone -q https://a.test/ copy && cat copy/README.md')).toBe('Hello\n');
  expect(await sh('curl -s http://denied.test')).toBe('Workharbor: A human said no.\n');
  await sh('curl -s --connect-to b.test:443:a.test:443 https://b.test/x');
  expect(gate.rows.at(-1)).toMatchObject({ host: 'a.test', result: 'refused', up: 0 });
});

test('npm installs a package through it', async () => {
  const site = newRepository();
  const manifest = { name: 'greeting', version: '1.0.0', dist: { tarball: 'https://a.test/greeting.tgz' } };
  site.commit({
    greeting: JSON.stringify({ name: 'greeting', 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': manifest } }),
    'package/package.json': JSON.stringify(manifest),
    'package/index.js': 'console.log("installed")',
  });
  site.git('archive', '-o', 'greeting.tgz', 'HEAD', 'package');
  const { sh, serve } = await startSite(site.dir);
  serve();
  // npm may be installed where no sandbox sees it.
  const npm = execFileSync('sh', ['-c', 'cd "$(dirname "$(readlink -f "$(command -v npm)")")/.." && pwd'])
    .toString()
    .trim();
  const archive = join(temporaryFolder(), 'npm.tar');
  execFileSync('tar', ['-chf', archive, '-C', npm, '.']);
  const install = 'install greeting --registry https://a.test --no-audit --no-update-notifier --loglevel error';
  const line = `mkdir ~/npm && tar -xC ~/npm && node ~/npm/bin/npm-cli.js ${install} >/dev/null && node -r greeting -e 0`;
  expect(await sh(line, createReadStream(archive))).toBe('installed\n');
});

test("Node's fetch, http and https go through it, except to the sandbox itself, and load nothing until used", async () => {
  const { run, serve, gate } = await startSite();
  serve();
  const script = `
    import http from 'node:http';
    import https from 'node:https';
    import { once } from 'node:events';
    import { text } from 'node:stream/consumers';
    const own = http.createServer((_, response) => response.end('own\\n')).listen(0);
    await once(own, 'listening');
    const get = async (url, agent) => text((await once((url[4] === 's' ? https : http).get(url, { agent }), 'response'))[0]);
    const say = async (reply) => process.stdout.write(await reply.catch((error) => (error.cause ?? error).message + '\\n'));
    for (const url of ['https://a.test/s', 'http://a.test/p?q', 'http://localhost:' + own.address().port, 'https://denied.test']) {
      await say(fetch(url).then((reply) => reply.text()));
      await say(get(url));
    }
    const agent = new https.Agent({ maxSockets: 1 });
    await say(Promise.all([get('https://a.test/1', agent), get('https://a.test/2', agent)]).then((all) => all.join('')));
    process.exit();`;
  const refused = 'The proxy answered 403 for denied.test:443. Forbidden: A human said no.\n';
  const twice = ['got /s\n', 'got /p?q\n', 'own\n', refused].map((line) => line.repeat(2)).join('');
  expect(await run(['node', '--input-type=module', '-e', script])).toBe(`${twice}got /1\ngot /2\n`);
  expect(new Set(gate.asked)).toEqual(new Set(['a.test', 'denied.test']));

  const loaded = 'Object.keys(require.cache).map((path) => path.split("/").pop()).join()';
  expect(await run(['node', '-p', loaded])).toBe('preload.cjs\n');
});

test("Node's clients can give up on a held host and then exit, while a patient one is served", async () => {
  const { run, serve, gate } = await startSite();
  serve();
  const impatient = `
    const say = (error) => console.log(error.code === 'ECONNRESET' ? error.message : error.name);
    const { get } = require('https');
    fetch('https://b.test', { signal: AbortSignal.timeout(300) }).catch(say);
    get('https://b.test', { signal: AbortSignal.timeout(300) }).on('error', say);
    const request = get('https://b.test', { timeout: 300 }).on('timeout', () => request.destroy()).on('error', say);`;
  const said = await run(['node', '-e', impatient]);
  expect(said.trim().split('\n').sort()).toEqual(['AbortError', 'TimeoutError', 'socket hang up']);
  await expect.poll(() => gate.rows.every(({ closed }) => closed)).toBe(true);

  const mixed = `
    const quitter = new AbortController();
    fetch('https://b.test/1', { signal: quitter.signal }).catch(() => fetch('https://a.test/0'));
    fetch('https://b.test/2').then((reply) => reply.text()).then((text) => process.stdout.write(text));
    setTimeout(() => quitter.abort(), 100);`;
  const patient = run(['node', '-e', mixed]);
  await expect.poll(() => gate.asked).toContain('a.test');
  gate.answer();
  expect(await patient).toBe('got /2\n');
});

test("Node's http gets through with an Expect header, and with headers given as a list", async () => {
  const { run, serve } = await startSite();
  serve();
  const script = `
    const put = (headers) => require('http').request('http://a.test/x', { method: 'PUT', headers }, (reply) => reply.pipe(process.stdout));
    const expecting = put({ Expect: '100-continue' }).on('continue', () => expecting.end('body'));
    put(['Host', 'a.test']).end('body');`;
  expect(await run(['node', '-e', script])).toBe('got /x\ngot /x\n');
});

test('a client that resets or exits while it is held is noticed, and its retry is served', async () => {
  const { guest, spec, sh, serve, gate } = await startSite();
  serve();
  const script = `
    const sockets = [0, 1].map(() => ${OPEN_PROXY});
    for (const socket of sockets) socket.write('CONNECT b.test:443 HTTP/1.1\\r\\n\\r\\n');
    process.stdin.on('data', () => sockets[0].resetAndDestroy().on('close', process.exit));`;
  await guest.startAgent(spec('node', '-e', script));
  await expect.poll(() => gate.asked).toHaveLength(2);
  await guest.sendToAgent('1', 'give up');
  await expect.poll(() => gate.rows.map(({ result }) => result)).toEqual(['abandoned', 'abandoned']);

  const retry = sh('curl -sS https://b.test/again');
  await expect.poll(() => gate.asked).toHaveLength(3);
  gate.answer();
  expect(await retry).toBe('got /again\n');
});

test('a slow reader gets the whole of a download that the server has long finished', async () => {
  const plain = await listen(createServer((_request, response) => response.end(Buffer.alloc(8_000_000))));
  const { sh, serve } = await start({ plain, limits: { headMs: 500, lingerMs: 1 } });
  serve();
  expect(await sh('curl -sS http://a.test | (sleep 1; wc -c)')).toBe('8000000\n');
});

test("an agent's connection that opens while no supervisor is attached is served by the next one", async () => {
  const { runtime, guest, spec, serve } = await startSite();
  const request = String.raw`GET http://a.test/late HTTP/1.0\r\n\r\n`;
  await guest.startAgent(
    spec(
      'bash',
      '-c',
      `exec 3<>/dev/tcp/127.0.0.1/${SERVICES.proxy.port}; printf '${request}' >&3; echo sent; tail -n 1 <&3`,
    ),
  );
  await guest.agentOutput(0).next();
  guest.close();
  await guest.closed;

  const next = await Guest.connect(await runtime.connect('a'));
  onTestFinished(() => next.close());
  serve(next);
  expect(String((await next.agentOutput(1).next()).value[0].payload)).toBe('got /late');
});

test('with every proxy connection taken and stalled both ways, the model and control calls are still served', async () => {
  const STALLED = 24;
  const sockets = [];
  const endless = createTcpServer((socket) => {
    sockets.push(socket);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    Readable.from({ [Symbol.iterator]: () => ({ next: () => ({ value: Buffer.alloc(65_536) }) }) }).pipe(socket);
  });
  const { guest, gate, spec, sh, serve } = await start({ plain: await listen(endless), limits: { lingerMs: 60_000 } });
  serve();
  guest.accept('model', (connection) => connection.end('model\n')).catch(() => {});
  const script = `
    const body = Buffer.alloc(32e6);
    for (let n = 0; n < ${SERVICES.proxy.connections + 50}; n++) {
      const host = n < ${STALLED} ? 'a.test' : 'b.test';
      const socket = ${OPEN_PROXY}.on('error', () => {}).pause();
      socket.write('POST http://' + host + '/ HTTP/1.0\\r\\nContent-Length: 32000000\\r\\n\\r\\n');
      socket.write(n < ${STALLED} ? body : 'x');
    }
    process.stdin.pipe(process.stdout);`;
  await guest.startAgent(spec('node', '-e', script));
  await expect.poll(() => gate.rows.length).toBeGreaterThanOrEqual(SERVICES.proxy.connections);
  let moved;
  const hasStalled = () => {
    const before = moved;
    moved = gate.rows.reduce((sum, { up, down }) => sum + up + down, 0);
    return sockets.length === STALLED && moved === before;
  };
  await expect.poll(hasStalled, { interval: 300 }).toBe(true);

  await guest.sendToAgent('1', 'an answer');
  expect(String((await guest.agentOutput(0).next()).value[0].payload)).toBe('an answer');
  expect(await sh(`cat < /dev/tcp/127.0.0.1/${SERVICES.model.port}`)).toBe('model\n');
  expect(await sh('curl -sS http://a.test')).toContain('too many connections open');
  expect(gate.rows.filter(({ result, closed }) => result === 'allowed' && !closed)).toHaveLength(STALLED);
  guest.close();
  await expect
    .poll(() => gate.rows.every(({ closed }) => closed) && sockets.every(({ destroyed }) => destroyed))
    .toBe(true);
});
