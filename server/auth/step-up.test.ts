import { createPublicKey, verify } from 'node:crypto';
import { isoCBOR } from '@simplewebauthn/server/helpers';
import canonicalize from 'canonicalize';
import { expect, test } from 'vitest';
import { LOCAL, openSignedIn, openWebApi, SHA, secretOf } from '../api/web-api.fixture.ts';
import { digest, strangersKey } from './authenticator.fixture.ts';

const OTHER_SHA = 'b'.repeat(40);
const bytes = (text) => Buffer.from(text, 'base64url');
const begin = (page, id, sha) => page.call('POST /decisions/:id/step-up', { id, input: { sha } });

test('a step-up approves the exact commit, with a receipt that can be checked without the supervisor', async () => {
  const { page, auth, answers } = await openSignedIn();
  await page.approve('first', await page.signReview('first'));
  const [{ id }] = auth.passkeys();
  expect(answers).toMatchObject([
    { id: 'first', input: { option: 'approve', sha: SHA }, via: 'passkey', actor: `passkey:${id}` },
  ]);

  const { statement, assertion, passkey } = JSON.parse(answers[0].receipt);
  const destination = {
    repository: 'api',
    url: 'https://forge.test/api.git',
    branch: 'agent/1-fix',
    fast_forward: null,
  };
  expect(statement).toEqual({
    v: 1,
    nonce: expect.any(String),
    origin: LOCAL,
    decisions: [{ id: 'first', kind: 'review', option: 'approve', sha: SHA, ...destination }],
  });
  const clientData = bytes(assertion.client_data_json);
  expect(JSON.parse(clientData).challenge).toBe(digest(canonicalize(statement)).toString('base64url'));

  const cose = isoCBOR.decodeFirst(new Uint8Array(bytes(passkey.public_key)));
  const [x, y] = [-2, -3].map((label) => Buffer.from(cose.get(label)).toString('base64url'));
  const key = createPublicKey({ format: 'jwk', key: { kty: 'EC', crv: 'P-256', x, y } });
  const signed = Buffer.concat([bytes(assertion.authenticator_data), digest(clientData)]);
  expect(verify('sha256', signed, key, bytes(assertion.signature))).toBe(true);
  expect(signed.subarray(0, 32)).toEqual(digest(passkey.rp_id));
});

test('a step-up works once, even when sent twice at the same moment', async () => {
  const { page, answers } = await openSignedIn();
  const signed = await page.signReview('first');
  await Promise.all([page.approve('first', signed), page.approve('first', signed)]);
  expect((await page.approve('first', signed)).message).toMatch(/good once/);
  expect(answers).toHaveLength(1);
});

test('an old signature does not answer a new challenge for the same review', async () => {
  const { page, answers } = await openSignedIn();
  const [old, fresh] = [await page.signReview('first'), await page.signReview('first')];
  expect((await page.approve('first', { ...fresh, assertion: old.assertion })).message).toMatch(/challenge/);
  expect(answers).toEqual([]);
});

test('a step-up lasts two minutes', async () => {
  const { page, advanceMinutes } = await openSignedIn();
  const [first, second] = [await page.signReview('first'), await page.signReview('second')];
  advanceMinutes(1.9);
  expect((await page.approve('first', first)).status).toBe(200);
  advanceMinutes(0.1);
  expect((await page.approve('second', second)).message).toMatch(/two minutes/);
});

test('a step-up belongs to the session that began it', async () => {
  const { page, browser } = await openSignedIn();
  const other = browser(LOCAL, page.authenticator);
  await other.signIn();
  const signed = await page.signReview('first');
  expect((await other.approve('first', signed)).status).toBe(403);
  expect((await page.approve('first', signed)).status).toBe(200);
});

test('a sign-in and a step-up cannot stand in for each other', async () => {
  const { page } = await openSignedIn();
  const { body } = await page.call('POST /sign-in/options');
  expect((await page.approve('first', page.authenticator.sign(body, LOCAL))).status).toBe(403);
  expect((await page.call('POST /sign-in', { input: await page.signReview('first') })).status).toBe(403);
});

test.each([OTHER_SHA, SHA.slice(0, 12), ''])('no step-up begins when the page showed the commit "%s"', async (sha) => {
  const { page } = await openSignedIn();
  expect((await begin(page, 'first', sha)).message).toMatch(/another commit than the page shows/);
});

test('a signature for one review does not approve another', async () => {
  const { page, answers } = await openSignedIn();
  expect((await page.approve('second', await page.signReview('first'))).status).toBe(409);
  expect(answers).toEqual([]);
});

test.each([
  { sha: OTHER_SHA },
  { branch: 'main' },
  { url: 'https://elsewhere.test/api.git' },
  { repository: 'site' },
  { fast_forward: 'develop' },
  { status: 'superseded' },
])('a review that changed to %o during the prompt is not approved', async (change) => {
  const { page, decisions, answers } = await openSignedIn();
  const signed = await page.signReview('first');
  Object.assign(decisions.first, change);
  expect((await page.approve('first', signed)).status).toBe(409);
  expect(answers).toEqual([]);
});

test.each([
  ['without user verification', { verified: false }, /User verification/],
  ['with a bad signature', { key: strangersKey() }, /signature is wrong/],
  ['made on another port', { origin: 'http://localhost:7421' }, /origin/],
])('an assertion %s approves nothing', async (_, fault, reason) => {
  const { page, answers } = await openSignedIn();
  expect((await page.approve('first', await page.signReview('first', fault))).message).toMatch(reason);
  expect(answers).toEqual([]);
});

test.each([
  ['the session ends', (auth) => auth.endSession(auth.sessions()[0].id, 'cli:test'), /session has ended/],
  ['the passkey is removed', (auth) => auth.removePasskey(auth.passkeys()[0].id, 'cli:test'), /not enrolled/],
])('nothing is approved if %s while the signature is being checked', async (_, revoke, reason) => {
  const { page, auth, decisions } = await openSignedIn();
  const signed = await page.signReview('first');
  const service = { get: (id) => decisions[id], answer: (id) => decisions[id] };
  const approving = auth.stepUp.finish(auth.sessions()[0], service, 'first', signed);
  revoke(auth);
  await expect(approving).rejects.toThrow(reason);
});

test('a session from a link alone is told to add a passkey', async () => {
  const { auth, browser } = openWebApi();
  const page = browser();
  await page.call('POST /link/sign-in', { input: { secret: secretOf(auth.createLink({}, 'cli:test')) } });
  expect((await begin(page, 'first', SHA)).message).toMatch(/whr passkey add/);
});

test('only a review has a step-up', async () => {
  const { page } = await openSignedIn();
  expect((await begin(page, 'tool', SHA)).message).toMatch(/not a review/);
});
