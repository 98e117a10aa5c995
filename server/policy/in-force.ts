import type { Policy } from '../../lib/api/oversight.ts';
import { WhrError } from '../../lib/errors.ts';
import {
  ACTIONS,
  type Action,
  defaultPermissionMode,
  isWorkflow,
  type PermissionMode,
  rowFor,
  stricterWorkflow,
} from '../../lib/policy.ts';
import type { RepositoryConfig } from '../config/schema.ts';
import type { TaskRow } from '../tasks/task-state.ts';

/** What holds for a repository, or for a task of it. A task gets the stricter of what held at its start and what holds now. */

type TaskPolicy = Pick<TaskRow, 'workflow' | 'mode' | 'policy' | 'startPolicy' | 'untrustedInput'>;

/** The modes that ask or deny at least as much as `manual`. */
const STRICT_MODES: PermissionMode[] = ['manual', 'dontAsk', 'plan'];

export function workflowInForce(repository: RepositoryConfig, task?: TaskPolicy): Policy['workflow'] {
  const [started, present] = [task?.workflow ?? repository.workflow, repository.workflow];
  if (!isWorkflow(started) || !isWorkflow(present)) {
    const stored = JSON.stringify(isWorkflow(started) ? present : started);
    throw new WhrError(
      'forbidden',
      `The stored workflow ${stored} is unknown. Cancel the task, which saves its work, and start a new one.`,
    );
  }
  const value = stricterWorkflow(started, present);
  return { value, source: value !== present ? 'task' : value === 'integration' ? 'default' : 'config' };
}

export function actionInForce(
  action: Action,
  repository: RepositoryConfig,
  task?: TaskPolicy,
): Policy['actions'][number] {
  const layers = [
    { source: 'config', overrides: repository.policy },
    { source: 'task', overrides: task?.startPolicy ?? {} },
    { source: 'task', overrides: task?.policy ?? {} },
  ] as const;
  return { action, ...rowFor(action, workflowInForce(repository, task).value, layers, task?.untrustedInput) };
}

export const actionsInForce = (repository: RepositoryConfig, task?: TaskPolicy) =>
  ACTIONS.map((action) => actionInForce(action, repository, task));

export function modeInForce(repository: RepositoryConfig, task?: TaskPolicy): Policy['mode'] {
  const workflow = workflowInForce(repository, task).value;
  const ofWorkflow = { value: defaultPermissionMode(workflow), source: 'workflow' } as const;
  const value = task?.mode ?? repository.permission_mode;
  if (value === undefined || (value === 'bypassPermissions' && !repository.allow_bypass_permissions)) return ofWorkflow;
  if (!task) return { value, source: 'config' };
  const wasTightened = workflow === 'published' && task.workflow !== 'published';
  return wasTightened && !STRICT_MODES.includes(value) ? ofWorkflow : { value, source: 'task' };
}

/** Throws unless a human may choose this mode in this repository. */
export function checkMode(mode: PermissionMode, { name, allow_bypass_permissions }: RepositoryConfig): PermissionMode {
  if (mode !== 'bypassPermissions' || allow_bypass_permissions) return mode;
  throw new WhrError(
    'forbidden',
    `${name} has not opted in to bypassPermissions. Set allow_bypass_permissions in its config.`,
  );
}
