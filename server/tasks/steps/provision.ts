import { Trouble } from '../trouble.ts';
import { cloneOf, record, type StepFunction } from './step.ts';

/** Makes the task's workspace: a clone of the target branch, with the repository's set-up run in it. */
export const provision: StepFunction = async (services, task, signal) => {
  const { ledger, repositories, sandboxes } = services;
  const repository = repositories.get(task.repository);
  const targetSha = await repositories.forge(repository).fetchBranch(task.targetBranch, signal);

  await sandboxes.stopOn(task.id);
  await sandboxes.runtime.createWorkspace(task.id);
  await sandboxes.withWorkspace(task.id, signal, async (guest) => {
    const clone = cloneOf(services, task, guest, targetSha, signal, repository.env);
    await clone.create(targetSha);
    if (!repository.setup) return;
    const { code, output } = await clone.run(repository.setup);
    if (code !== 0)
      throw new Trouble(
        'workspace',
        'The set-up command failed',
        `${repository.setup} exited with ${code}:\n${output}`,
      );
  });

  const notices = await repositories.mirror(task.repository).notices(targetSha);
  record(services, signal, () => {
    for (const text of notices) ledger.events.transcript('notice', task.id, { text });
    ledger.tasks.update(task.id, { step: 'agent', targetSha });
  });
};
