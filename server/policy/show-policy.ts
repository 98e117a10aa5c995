import type { Explanation, Policy } from '../../lib/api/oversight.ts';
import { WhrError } from '../../lib/errors.ts';
import type { PermissionMode } from '../../lib/policy.ts';
import type { Services } from '../tasks/steps/step.ts';
import { actionsInForce, checkMode, modeInForce, workflowInForce } from './in-force.ts';

interface Scope {
  repository?: string | undefined;
  task?: string | undefined;
}

function resolve({ ledger, repositories }: Services, scope: Scope) {
  const task = scope.task === undefined ? undefined : ledger.tasks.get(scope.task);
  if (task && scope.repository !== undefined && scope.repository !== task.repository) {
    throw new WhrError('usage', `Task ${task.id} belongs to ${task.repository}. Name the task alone.`);
  }
  return { task, repository: repositories.get(task?.repository ?? scope.repository) };
}

export function showPolicy(services: Services, scope: Scope): Policy {
  const { repository, task } = resolve(services, scope);
  return {
    repository: repository.name,
    task: task?.id ?? null,
    workflow: workflowInForce(repository, task),
    integration_branch: repository.integration_branch ?? null,
    mode: modeInForce(repository, task),
    actions: actionsInForce(repository, task),
    rules: services.judge.rules(repository, task),
    pending: services.changes.pending().filter((change) => [repository.name, null].includes(change.repository)),
  };
}

export function explainLine(
  services: Services,
  input: Scope & { line: string; mode?: PermissionMode | undefined },
): Promise<Explanation> {
  const { repository, task } = resolve(services, input);
  return services.judge.explain({
    line: input.line,
    repository,
    task,
    mode: input.mode && checkMode(input.mode, repository),
  });
}
