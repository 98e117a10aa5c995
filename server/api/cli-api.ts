import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import type { Scope } from '../../lib/api/objects.ts';
import { CLI_ROUTES, type Route, SHARED_ROUTES, StreamInput } from '../../lib/api/routes.ts';
import type { AuditLog } from '../audit/audit-log.ts';
import type { Tokens } from '../auth/tokens.ts';
import type { WebAuth } from '../auth/web-auth.ts';
import type { Answers } from '../decisions/answers.ts';
import { streamEvents } from '../events/event-stream.ts';
import { serveExec } from '../exec/exec.ts';
import type { ProviderKeys } from '../gateway/provider-keys.ts';
import { explainLine } from '../policy/show-policy.ts';
import type { Reconciler } from '../tasks/reconciler.ts';
import type { Services } from '../tasks/steps/step.ts';
import { type Api, type ApiContext, createApi, type Handlers, mountRoutes, parseInput } from './mount.ts';

const PREFIX = '/v1';

export interface CliApiParts {
  services: Services;
  shared: Handlers<typeof SHARED_ROUTES>;
  answers: Answers;
  reconciler: Reconciler;
  keys: ProviderKeys;
  audit: AuditLog;
  tokens: Tokens;
  auth: WebAuth;
  log(message: string): void;
}

/** What api.sock serves. Every route needs a token. */
export function createCliApi(parts: CliApiParts): Api {
  const { services, shared, tokens, log } = parts;
  const { events, redactor, tasks } = services.ledger;
  const app = createApi(redactor, log);
  const withScope = ({ req }: ApiContext, scope: Scope) => tokens.authorise(req.header('authorization'), scope);
  const authorise = (context: ApiContext, { scope = 'admin' }: Route) => withScope(context, scope);

  mountRoutes(app, PREFIX, SHARED_ROUTES, shared, authorise);
  mountRoutes(app, PREFIX, CLI_ROUTES, cliHandlers(parts), authorise);
  app.get(`${PREFIX}/events`, (context) => {
    const stillAllowed = () => Boolean(withScope(context, 'read'));
    stillAllowed();
    const { after, task } = parseInput(StreamInput, context.req.query());
    return streamEvents(events, { after, task: task && tasks.get(task).id, stillAllowed });
  });
  app.post(`${PREFIX}/exec`, async (context) => {
    const { actor } = withScope(context, 'run');
    await serveExec(services, actor, context.env.incoming, context.env.outgoing);
    return RESPONSE_ALREADY_SENT;
  });
  return app;
}

function cliHandlers({
  services,
  answers,
  reconciler,
  keys,
  audit,
  tokens,
  auth,
}: CliApiParts): Handlers<typeof CLI_ROUTES> {
  const { repositories, tools, egress, judge, changes, ledger } = services;
  return {
    'POST /decisions/:id/answer': ({ id, input, caller }) =>
      answers.answer(id, input, { actor: caller.actor, via: 'cli' }),
    'POST /repositories': ({ input, caller }) => repositories.add(input, caller.actor),
    'POST /repositories/:id/check': ({ id }) => repositories.check(id),
    'DELETE /repositories/:id': ({ id, caller }) =>
      ledger.store.transaction(() => {
        const { name } = repositories.get(id);
        egress.forget(name);
        judge.forget(name);
        return repositories.remove(name, caller.actor);
      }),
    'PUT /egress/hosts/:id': ({ id, input, caller }) => egress.allow(id, input, caller.actor),
    'DELETE /egress/hosts/:id': ({ id, input, caller }) => egress.revoke(id, input, caller.actor),
    'POST /policy/explain': ({ input }) => explainLine(services, input),
    'DELETE /policy/rules/:id': ({ id, caller }) => judge.revoke(id, caller.actor),
    'POST /policy/confirm': ({ input, caller }) => changes.confirm(input.changes, caller.actor),
    'PUT /keys/:id': ({ id, input, caller }) => keys.set(id, input.key, caller.actor),
    'GET /tools': () => tools.list(),
    'PUT /tools/:id': ({ id, input, caller }) => tools.add(id, input, caller.actor),
    'DELETE /tools/:id': ({ id, caller }) => tools.remove(id, caller.actor),
    'GET /audit': ({ input }) => audit.entries(input),
    'GET /audit/verify': () => audit.verify(),
    'POST /kill-all': ({ caller }) => reconciler.killAll(caller.actor),
    'GET /passkeys': () => auth.passkeys(),
    'POST /passkeys/links': ({ input, caller }) => auth.createLink(input, caller.actor),
    'DELETE /passkeys/:id': ({ id, caller }) => auth.removePasskey(id, caller.actor),
    'GET /sessions': () => auth.sessions(),
    'DELETE /sessions/:id': ({ id, caller }) => auth.endSession(id, caller.actor),
    'GET /tokens': () => tokens.list(),
    'POST /tokens': ({ input, caller }) => tokens.add(input, caller.actor),
    'DELETE /tokens/:id': ({ id, caller }) => tokens.revoke(id, caller.actor),
  };
}
