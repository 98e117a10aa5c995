import type { ServedSandbox } from '../../egress/egress.ts';
import { Trouble } from '../trouble.ts';
import { cloneOf, record, type StepFunction, workflowOf } from './step.ts';

/**
 * Makes the task's workspace: a clone of the target branch, with the repository's set-up run in it. Where a host needs
 * an answer first, it ends with the task held, and runs again after that answer.
 */
export const provision: StepFunction = async (services, task, signal) => {
  const { ledger, repositories, sandboxes, egress } = services;
  const repository = repositories.get(task.repository);
  const { name, setup, env } = repository;
  if (await egress.offers.make(task, workflowOf(task, repository), signal)) return;
  const targetSha = await repositories.forge(repository).fetchBranch(task.targetBranch, signal);

  await sandboxes.stopOn(task.id);
  await sandboxes.runtime.createWorkspace(task.id);
  let gate: ServedSandbox | undefined;
  try {
    await sandboxes.withWorkspace(task.id, signal, async (guest, { id, pauseClock }) => {
      const clone = cloneOf(services, task, guest, targetSha, signal, env);
      await clone.create(targetSha);
      if (!setup) return;
      const during = () => `Set-up: ${setup}`;
      gate = egress.serve(guest, { sandbox: id, task: task.id, repository: name, during, waiting: pauseClock });
      const { code, output } = await clone.run(setup);
      if (code === 0) return;
      throw new Trouble('workspace', 'The set-up command failed', `${setup} exited with ${code}:\n${output}`);
    });
  } catch (error) {
    if (!signal.aborted && gate?.holdTaskForAnswers()) return;
    throw error;
  }

  const notices = await repositories.mirror(task.repository).notices(targetSha);
  record(services, signal, () => {
    for (const text of notices) ledger.events.transcript('notice', task.id, { text });
    ledger.tasks.update(task.id, { step: 'agent', targetSha });
  });
};
