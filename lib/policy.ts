export const VERDICTS = ['auto', 'ask', 'forbid'] as const;
export type Verdict = (typeof VERDICTS)[number];

/** From the loosest to the strictest. */
export const WORKFLOWS = ['prototype', 'integration', 'published'] as const;
export type Workflow = (typeof WORKFLOWS)[number];

export const PERMISSION_MODES = ['manual', 'acceptEdits', 'dontAsk', 'plan', 'auto', 'bypassPermissions'] as const;
export type PermissionMode = (typeof PERMISSION_MODES)[number];

/** Each action's default, and the loosest verdict that any setting can give it. */
const TABLE = {
  commit: { usual: 'auto', loosest: 'auto' },
  push_agent_branch: { usual: 'ask', loosest: 'ask' },
  fast_forward_branch: { usual: 'ask', loosest: 'ask' },
  open_pr: { usual: 'auto', loosest: 'auto' },
  comment_issue: { usual: 'auto', loosest: 'auto' },
  merge: { usual: 'forbid', loosest: 'forbid' },
  tag: { usual: 'forbid', loosest: 'forbid' },
  release: { usual: 'forbid', loosest: 'forbid' },
  deploy: { usual: 'forbid', loosest: 'forbid' },
} as const satisfies Record<string, { usual: Verdict; loosest: Verdict }>;

export type Action = keyof typeof TABLE;
export const ACTIONS = Object.keys(TABLE) as [Action, ...Action[]];

const isOneOf = <T extends string>(values: readonly T[], value: unknown): value is T => values.includes(value as T);

export const isWorkflow = (value: unknown) => isOneOf(WORKFLOWS, value);

/** The verdict in force. Whatever is unknown, be it the action, the workflow or the override, is forbidden. */
export function verdictFor(action: string, workflow: string, overrides: Record<string, unknown> = {}): Verdict {
  if (!isOneOf(ACTIONS, action) || !isWorkflow(workflow)) return 'forbid';
  if (action === 'fast_forward_branch' && workflow !== 'prototype') return 'forbid';
  const { usual, loosest } = TABLE[action];
  const wanted = overrides[action] === undefined ? usual : overrides[action];
  if (!isOneOf(VERDICTS, wanted)) return 'forbid';
  return VERDICTS.indexOf(wanted) > VERDICTS.indexOf(loosest) ? wanted : loosest;
}

export type PolicySource = 'default' | 'workflow' | 'config' | 'task' | 'limit' | 'untrusted_input';

export interface Layer {
  source: PolicySource;
  overrides: Record<string, unknown>;
}

/** The strictest verdict that any layer gives, and where it comes from. Untrusted input lets nothing go outward unasked. */
export function rowFor(action: Action, workflow: string, layers: readonly Layer[], untrustedInput = false) {
  let verdict = verdictFor(action, workflow);
  let source: PolicySource = 'default';
  if (TABLE[action].loosest === 'forbid') source = 'limit';
  else if (action === 'fast_forward_branch') source = 'workflow';
  for (const layer of layers) {
    const wanted = verdictFor(action, workflow, layer.overrides);
    if (VERDICTS.indexOf(wanted) > VERDICTS.indexOf(verdict)) [verdict, source] = [wanted, layer.source];
  }
  if (untrustedInput && verdict === 'auto' && action !== 'commit') [verdict, source] = ['ask', 'untrusted_input'];
  return { verdict, source };
}

export function stricterWorkflow(a: Workflow, b: Workflow): Workflow {
  return WORKFLOWS.indexOf(a) > WORKFLOWS.indexOf(b) ? a : b;
}

export function defaultPermissionMode(workflow: Workflow): PermissionMode {
  return workflow === 'published' ? 'manual' : 'acceptEdits';
}
