import { messageOf } from '../../../lib/errors.ts';
import { saveWork } from '../../publish/save-work.ts';
import type { TaskRow } from '../task-state.ts';
import { cloneOf, record, type Services, type StepFunction } from './step.ts';

/** Saves an ended task's unpushed work and removes its workspace. If the work cannot be saved, the workspace stays. */
export const cleanup: StepFunction = async (services, task, signal) => {
  const { ledger, sandboxes } = services;
  await sandboxes.stopOn(task.id);
  try {
    if (task.targetSha && sandboxes.runtime.workspaces().includes(task.id))
      await save(services, task, task.targetSha, signal);
    await sandboxes.runtime.removeWorkspace(task.id);
  } catch (error) {
    signal.throwIfAborted();
    const text = `The workspace is kept, as workspaces/${task.id} in the state folder. ${messageOf(error)}`;
    ledger.events.transcript('notice', task.id, { text });
  }
  record(services, signal, () => ledger.tasks.update(task.id, { step: 'none' }));
};

async function save(services: Services, task: TaskRow, targetSha: string, signal: AbortSignal): Promise<void> {
  const { ledger, sandboxes, repositories, scratchFolder } = services;
  const saved = await sandboxes.withWorkspace(task.id, signal, async (guest) => {
    const clone = cloneOf(services, { ...task, pushedSha: null }, guest, targetSha, signal);
    await clone.wrapUp(task.title);
    const head = await clone.newHead();
    if (!head || head === task.workSha) return undefined;
    const mirror = repositories.mirror(task.repository);
    return clone.exportBundle((bundle) =>
      saveWork({ mirror, bundle, scratchFolder, taskId: task.id, targetSha, signal }),
    );
  });
  if (!saved) return;
  record(services, signal, () => {
    ledger.events.audit('work.saved', 'supervisor', { sha: saved.sha }, task.id);
    ledger.tasks.update(task.id, { workSha: saved.sha, workBaseSha: saved.baseSha });
  });
}
