import { pushApproved } from '../../publish/guard.ts';
import { advance, end } from '../transitions.ts';
import { recordPush } from './record-push.ts';
import { filled, record, type StepFunction, workflowOf } from './step.ts';

/** Asks the guard to push, and records what came of it. */
export const push: StepFunction = async (services, task, signal) => {
  const { ledger, repositories, botKey } = services;
  const { store, events, tasks } = ledger;
  const fastForwards = workflowOf(task, repositories.get(task.repository)) === 'prototype';
  const result = await pushApproved({ store, events, repositories, botKey }, task.id, signal);

  record(services, signal, () => {
    if (result === 'target_moved') {
      const text = `${task.targetBranch} has moved since the approval. The work is rebased and needs a new one.`;
      events.transcript('notice', task.id, { text });
      return void tasks.update(task.id, { step: 'collect', signingTime: Math.floor(Date.now() / 1000) });
    }
    recordPush(ledger, task, filled(task.workSha));
    const next = advance(ledger, task.id, 'idle');
    if (fastForwards && next === 'idle') end(ledger, task.id, 'completed', 'supervisor');
  });
};
