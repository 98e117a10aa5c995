import type { Status } from '../../lib/api/objects.ts';
import type { SHARED_ROUTES } from '../../lib/api/routes.ts';
import type { Demo } from '../demo/demo.ts';
import { DEMO_PROMPT } from '../demo/script.ts';
import { showPolicy } from '../policy/show-policy.ts';
import type { Services } from '../tasks/steps/step.ts';
import type { Tasks } from '../tasks/tasks.ts';
import type { Handlers } from './mount.ts';

export interface SharedParts {
  services: Services;
  tasks: Tasks;
  demo: Demo;
  status(): Status;
}

/** What the CLI and a signed-in browser can both do. */
export function sharedHandlers({ services, tasks, demo, status }: SharedParts): Handlers<typeof SHARED_ROUTES> {
  const { ledger, egress, changes, budgets, alerts } = services;
  const { decisions, events } = ledger;
  return {
    'GET /status': status,
    'GET /repositories': () => services.repositories.list(),
    'GET /tasks': ({ input }) => tasks.list(input.limit),
    'POST /tasks': async ({ input, caller }) => {
      if (input.repository === demo.repository.name) await demo.createRemote();
      return tasks.create(input, caller.actor);
    },
    'POST /demo': async ({ caller }) => {
      await demo.createRemote();
      return tasks.create({ prompt: DEMO_PROMPT, repository: demo.repository.name }, caller.actor, { scripted: true });
    },
    'GET /tasks/:id': ({ id }) => tasks.detail(id),
    'GET /tasks/:id/events': ({ id, input }) => events.page(input, tasks.resolveId(id)),
    'GET /tasks/:id/diff': ({ id, input }) => tasks.diff(id, input),
    'POST /tasks/:id/messages': ({ id, input, caller }) => tasks.say(id, input.text, caller.actor),
    'POST /tasks/:id/mode': ({ id, input, caller }) => tasks.setMode(id, input.mode, caller.actor),
    'POST /tasks/:id/pause': ({ id, caller }) => tasks.pause(id, caller.actor),
    'POST /tasks/:id/resume': ({ id, caller }) => tasks.resume(id, caller.actor),
    'POST /tasks/:id/cancel': ({ id, caller }) => tasks.end(id, 'cancelled', caller.actor),
    'POST /tasks/:id/done': ({ id, caller }) => tasks.end(id, 'completed', caller.actor),
    'GET /decisions': ({ input }) =>
      decisions.list(input.all === 'true', input.limit).map((row) => decisions.toDecision(row)),
    'GET /decisions/:id': ({ id }) => decisions.toDecision(decisions.get(id)),
    'GET /egress/log': ({ input }) => egress.entries(input),
    'GET /egress/hosts': ({ input }) => egress.hosts(input),
    'GET /policy': ({ input }) => showPolicy(services, input),
    'GET /policy/changes': () => changes.pending(),
    'GET /usage': ({ input }) => budgets.usage(input),
    'GET /alerts': () => alerts.recent(),
  };
}
