import { pushApproved } from '../../publish/guard.ts';
import { now } from '../../store/ids.ts';
import { advance, end } from '../transitions.ts';
import { filled, record, type StepFunction, workflowOf } from './step.ts';

/** Asks the guard to push, and records what came of it. */
export const push: StepFunction = async (services, task, signal) => {
  const { ledger, repositories, botKey } = services;
  const { store, events, candidates, tasks } = ledger;
  const fastForwards = workflowOf(task, repositories.get(task.repository)) === 'prototype';
  const result = await pushApproved({ store, events, repositories, botKey }, task.id, signal);

  record(services, signal, () => {
    if (result === 'target_moved') {
      const text = `${task.targetBranch} has moved since the approval. The work is rebased and needs a new one.`;
      events.transcript('notice', task.id, { text });
      return void tasks.update(task.id, { step: 'collect', signingTime: Math.floor(Date.now() / 1000) });
    }
    const sha = filled(task.workSha);
    candidates.update(candidates.get(task.id, sha), { pushedAt: now() });
    events.audit('push.finished', 'supervisor', { repository: task.repository, branch: task.branch, sha }, task.id);
    const next = advance(ledger, task.id, 'idle', { pushedSha: sha });
    if (fastForwards && next === 'idle') end(ledger, task.id, 'completed', 'supervisor');
  });
};
