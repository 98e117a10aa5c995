import { once } from 'node:events';
import { createServer } from 'node:https';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { makeCertificate } from '../server/egress/proxy/proxy.fixture.ts';
import { Product } from './product.fixture.ts';

const whr = new Product();
let site;

beforeAll(async () => {
  const certificate = makeCertificate(whr.folder);
  site = createServer(certificate, (_request, response) => response.end('hello\n')).listen(0, '127.0.0.1');
  await once(site, 'listening');
  await whr.serve();
  const routes = {
    'a.test:443': `127.0.0.1:${site.address().port}`,
    'b.test:80': `127.0.0.1:${new URL(whr.url).port}`,
  };
  whr.configure((config) => (config.egress = { allow: ['a.test', 'b.test'], routes, ca_files: [certificate.caFile] }));
  await whr.json(['policy', 'confirm', '--yes']);
});

afterAll(async () => {
  site?.close();
  await whr.dispose();
});

const sh = async (line) => (await whr.whr(['exec', '--', 'sh', '-c', line])).stdout;

test("curl and Node reach a routed host whose certificate is from the operator's CA, and the log counts it", async () => {
  const fetching = `fetch('https://a.test').then((reply) => reply.text()).then((text) => process.stdout.write(text))`;
  expect(await sh(`curl -sS https://a.test && node -e "${fetching}"`)).toBe('hello\nhello\n');
  const rows = await whr.json(['egress', 'log']);
  expect(rows).toMatchObject(Array(2).fill({ host: 'a.test', port: 443, method: 'CONNECT', result: 'allowed' }));
  expect(rows.every((row) => row.bytes_up > 0 && row.bytes_down > 0)).toBe(true);
});

test("a route to the supervisor's own web port is refused", async () => {
  expect(await sh('curl -sS http://b.test')).toContain('leads to Workharbor itself');
});
