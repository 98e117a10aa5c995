import { expect, test } from 'vitest';
import { z } from 'zod';
import { WhrError } from '../../lib/errors.ts';
import { LIMITS } from '../../lib/limits.ts';
import { Redactor } from '../secrets/redactor.ts';
import { createApi, mountRoutes } from './mount.ts';

const input = z.strictObject({ text: z.string().min(1, 'is empty').default('none') });
const ROUTES = {
  'GET /notes/:id': { scope: 'read', input, output: z.unknown() },
  'POST /notes': { scope: 'run', input, output: z.unknown() },
  'POST /crash': { scope: 'run', output: z.unknown() },
};

function setUp() {
  const redactor = new Redactor();
  redactor.remember('open sesame');
  const [logged, handled] = [[], []];
  const app = createApi(redactor, (line) => logged.push(line));
  const echo = ({ id, input, caller }) => {
    handled.push(id);
    return { id, ...input, ...caller };
  };
  const crash = () => Promise.reject(new TypeError('with open sesame'));
  mountRoutes(
    app,
    '/v1',
    ROUTES,
    { 'GET /notes/:id': echo, 'POST /notes': echo, 'POST /crash': crash },
    ({ req }, { scope }) => {
      if (req.header('x-refuse')) throw new WhrError('unauthorized', 'No.');
      return { actor: scope };
    },
  );
  const send = async (method, path, options) => {
    const response = await app.request(`/v1${path}`, { method, duplex: 'half', ...options });
    const text = await response.text();
    return { status: response.status, text, body: JSON.parse(text), headers: response.headers };
  };
  return { send, logged, handled };
}

test('a handler gets the id, the checked input and the caller, and its reply is inert and not cached', async () => {
  const { send } = setUp();
  const reply = await send('GET', '/notes/a%2Fb?text=%E2%80%AE');
  expect(reply.text).toBe('{"id":"a/b","text":"\\u202e","actor":"read"}');
  expect(reply.headers.get('cache-control')).toBe('no-store');
  expect((await send('POST', '/notes')).body).toEqual({ id: '', text: 'none', actor: 'run' });
});

test('every route is authorised before its input is looked at', async () => {
  const { send, handled } = setUp();
  const headers = { 'x-refuse': 'yes' };
  expect((await send('GET', '/notes/a?unknown=1', { headers })).status).toBe(401);
  for (const path of ['/notes', '/crash']) expect((await send('POST', path, { headers, body: '{' })).status).toBe(401);
  expect(handled).toEqual([]);
});

test.each([
  ['{', /not valid JSON/],
  ['null', /The request is not accepted/],
  ['{"text":""}', /^The text is empty\.$/],
  ['{"txet":"a"}', /txet/],
  ['{"__proto__":{}}', /__proto__/],
])('the body %s is a usage error', async (body, message) => {
  expect(await setUp().send('POST', '/notes', { body })).toMatchObject({
    status: 400,
    body: { error: { code: 'usage', message: expect.stringMatching(message) } },
  });
});

test('an endless body is refused at the limit', async () => {
  let sent = 0;
  const body = new ReadableStream({
    pull(controller) {
      sent += 65_536;
      controller.enqueue(new Uint8Array(65_536));
    },
  });
  expect(await setUp().send('POST', '/notes', { body })).toMatchObject({ status: 413 });
  expect(sent).toBeLessThan(2 * LIMITS.apiBodyBytes);
});

test('a crash is logged, and answered without its stack or secrets', async () => {
  const { send, logged } = setUp();
  const { status, body } = await send('POST', '/crash');
  expect(status).toBe(500);
  expect(body.error.message).toBe('The supervisor failed: with [redacted]. See the output of `whr serve`.');
  expect(logged).toEqual([expect.stringContaining('POST /v1/crash failed: TypeError')]);
});

test('an unknown route or method gets an error body', async () => {
  expect(await setUp().send('DELETE', '/notes')).toMatchObject({ status: 404, body: { error: { code: 'not_found' } } });
});
