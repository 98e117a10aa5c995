import { toRequest } from '../../lib/api/request.ts';
import { SHARED_ROUTES } from '../../lib/api/routes.ts';
import { CSRF_HEADER } from '../../lib/api/web-protocol.ts';
import { createAuthenticator } from '../auth/authenticator.fixture.ts';
import { WebAuth } from '../auth/web-auth.ts';
import { openStore } from '../store/store.fixture.ts';
import { createWebApi } from './web-api.ts';

export const LOCAL = 'http://localhost:7420';
export const PUBLIC = 'https://mini.example.test';
export const SHA = 'a'.repeat(40);

const review = (id) => ({
  id,
  kind: 'review',
  status: 'open',
  repository: 'api',
  url: 'https://forge.test/api.git',
  branch: 'agent/1-fix',
  fast_forward: null,
  sha: SHA,
});

export const secretOf = (link) => new URL(link.url).hash.slice(1);

/**
 * The web API on a real store, with a clock that a test moves. The services behind it accept and record whatever
 * reaches them, so each refusal in a test is the web API's own.
 */
export function openWebApi() {
  const { store, events, redactor } = openStore();
  let time = Date.now();
  const auth = new WebAuth({ store, events, origins: { local: LOCAL, public: PUBLIC }, clock: () => time });

  const open = { first: review('first'), second: review('second'), tool: { id: 'tool', kind: 'tool', status: 'open' } };
  const answers = [];
  const decisions = {
    get: (id) => open[id],
    answer(id, input, by) {
      answers.push({ id, input, ...by });
      return open[id];
    },
  };
  const shared = Object.fromEntries(Object.keys(SHARED_ROUTES).map((route) => [route, ({ caller }) => caller.actor]));
  const tasks = { resolveId: (prefix) => `${prefix}-whole` };
  const app = createWebApi({ auth, shared, decisions, tasks, events, redactor, log: console.error });

  return {
    app,
    auth,
    store,
    events,
    decisions: open,
    answers,
    advanceMinutes(minutes) {
      time += minutes * 60_000;
    },
    audited: (type) => events.page({ limit: 1000 }).filter((event) => event.type === type),
    browser: (origin = LOCAL, authenticator = createAuthenticator()) => openPage(app, auth, origin, authenticator),
  };
}

/** Keeps a cookie and a token as the app does. In `headers`, undefined leaves a header out. */
function openPage(app, auth, origin, authenticator) {
  const page = {
    authenticator,
    cookie: undefined,
    token: undefined,

    request(route, { headers, prefix = '/api', ...options } = {}) {
      const { method, path, body } = toRequest(prefix, route, options);
      const usual = { host: new URL(origin).host, origin, cookie: page.cookie, [CSRF_HEADER]: page.token };
      const sent = Object.entries({ ...usual, ...headers }).filter(([, value]) => value !== undefined);
      return app.request(path, { method, body, headers: sent });
    },

    async call(route, options) {
      const response = await page.request(route, options);
      const body = await response.json();
      const setCookie = response.headers.get('set-cookie');
      if (body.token) Object.assign(page, { cookie: setCookie.split(';')[0], token: body.token });
      return { status: response.status, body, setCookie, message: body.error?.message };
    },

    async enrol({ link = auth.createLink({ public: origin === PUBLIC }, 'cli:test'), ...faults } = {}) {
      const secret = secretOf(link);
      const options = await page.call('POST /enrol/options', { input: { secret } });
      if (options.status !== 200) return options;
      const registration = authenticator.register(options.body, faults.origin ?? origin, faults);
      return page.call('POST /enrol', { input: { secret, registration } });
    },

    async signIn(faults = {}) {
      const { body } = await page.call('POST /sign-in/options');
      return page.call('POST /sign-in', { input: authenticator.sign(body, faults.origin ?? origin, faults) });
    },

    /** Begins a step-up and signs it, without sending the signature. */
    async signReview(id, faults = {}) {
      const { body } = await page.call('POST /decisions/:id/step-up', { id, input: { sha: SHA } });
      return authenticator.sign(body, faults.origin ?? origin, faults);
    },

    approve: (id, input) => page.call('POST /decisions/:id/approve', { id, input }),
    isSignedIn: async () => (await page.call('GET /status')).status === 200,
  };
  return page;
}

export async function openSignedIn(origin = LOCAL) {
  const web = openWebApi();
  const page = web.browser(origin);
  await page.enrol();
  return { ...web, page };
}
