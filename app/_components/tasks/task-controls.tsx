import { useState } from 'react';
import type { TaskDetail } from '../../../lib/api/objects.ts';
import { call } from '../../_client/api.ts';
import { useAction } from '../../_client/use-action.ts';
import { Button } from '../button.tsx';
import { Failure } from '../notice.tsx';

/** The two that cannot be undone ask first. */
const ENDINGS = {
  done: { label: 'Mark done', question: 'End this task as done?' },
  cancel: { label: 'Cancel task', question: 'Stop the agent and cancel this task?' },
};
type Ending = keyof typeof ENDINGS;

export function TaskControls({ task }: { task: TaskDetail }) {
  const action = useAction();
  const [ending, setEnding] = useState<Ending>();
  if (task.activity === 'ended') return null;

  function steer(verb: 'pause' | 'resume' | Ending) {
    setEnding(undefined);
    void action.run(() => call(`POST /tasks/:id/${verb}`, { id: task.id }));
  }
  const isPaused = task.activity === 'paused';
  const isAtRest =
    task.activity === 'awaiting_message' || task.decisions.some(({ kind }) => kind === 'review' || kind === 'trouble');

  return (
    <div className="flex flex-col gap-2 sm:max-w-md sm:shrink-0 sm:items-end">
      <div className="flex flex-wrap items-center gap-2 max-sm:*:grow sm:justify-end">
        {ending ? (
          <>
            <p role="alert" className="w-full sm:text-right">
              {ENDINGS[ending].question} Unpushed work is saved.
            </p>
            <Button onPress={() => setEnding(undefined)}>Keep it</Button>
            <Button primary onPress={() => steer(ending)}>
              Yes, {ENDINGS[ending].label.toLowerCase()}
            </Button>
          </>
        ) : (
          <>
            {(isPaused || !isAtRest) && (
              <Button disabled={action.busy} primary={isPaused} onPress={() => steer(isPaused ? 'resume' : 'pause')}>
                {isPaused ? 'Resume' : 'Pause'}
              </Button>
            )}
            {(['done', 'cancel'] as const).map((verb) => (
              <Button key={verb} disabled={action.busy} onPress={() => setEnding(verb)}>
                {ENDINGS[verb].label}
              </Button>
            ))}
          </>
        )}
      </div>
      <Failure message={action.error} />
    </div>
  );
}
