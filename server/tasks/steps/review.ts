import type { TaskRow } from '../task-state.ts';
import { filled, record, type Services, type StepFunction, workflowOf } from './step.ts';

/** Opens the Decision that names exactly what an approval would push, and where. */
export function offerForReview({ ledger, repositories }: Services, task: TaskRow): void {
  const repository = repositories.get(task.repository);
  const fastForward = workflowOf(task, repository) === 'prototype' ? task.targetBranch : null;
  ledger.decisions.open(task.id, {
    title: 'Ready to push?',
    subject: {
      kind: 'review',
      sha: filled(task.workSha),
      url: repository.url,
      branch: task.branch,
      fast_forward: fastForward,
    },
    options: [
      { id: 'approve', label: 'Approve and push' },
      { id: 'reject', label: 'Request changes' },
    ],
  });
}

/** Runs when a human chose to review a candidate in spite of its trouble. */
export const review: StepFunction = async (services, task, signal) =>
  record(services, signal, () => offerForReview(services, task));
