import { Trouble } from '../trouble.ts';
import { cloneOf, record, type StepFunction, workflowOf } from './step.ts';

/**
 * Makes the task's workspace: a clone of the target branch, with the repository's set-up run in it. Where a host needs
 * an answer first, it ends with the task held, and runs again after that answer.
 */
export const provision: StepFunction = async (services, task, signal) => {
  const { ledger, repositories, sandboxes, egress } = services;
  const repository = repositories.get(task.repository);
  if (await egress.offers.make(task, workflowOf(task, repository), signal)) return;
  const targetSha = await repositories.forge(repository).fetchBranch(task.targetBranch, signal);

  await sandboxes.stopOn(task.id);
  await sandboxes.runtime.createWorkspace(task.id);
  const isReady = await sandboxes.withWorkspace(task.id, signal, async (guest, { id, pauseClock }) => {
    const clone = cloneOf(services, task, guest, targetSha, signal, repository.env);
    await clone.create(targetSha);
    const { name, setup } = repository;
    if (!setup) return true;
    const during = () => `Set-up: ${setup}`;
    const gate = egress.serve(guest, { sandbox: id, task: task.id, repository: name, during, waiting: pauseClock });
    const { code, output } = await clone.run(setup);
    if (code === 0) return true;
    if (gate.holdTaskForAnswers()) return false;
    throw new Trouble('workspace', 'The set-up command failed', `${setup} exited with ${code}:\n${output}`);
  });
  if (!isReady) return;

  const notices = await repositories.mirror(task.repository).notices(targetSha);
  record(services, signal, () => {
    for (const text of notices) ledger.events.transcript('notice', task.id, { text });
    ledger.tasks.update(task.id, { step: 'agent', targetSha });
  });
};
