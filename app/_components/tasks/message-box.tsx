import type { Task } from '../../../lib/api/objects.ts';
import { call } from '../../_client/api.ts';
import { useAction } from '../../_client/use-action.ts';
import { useDraft } from '../../_client/use-draft.ts';
import { Button } from '../button.tsx';
import { Form, TextBox } from '../form.tsx';
import { Failure } from '../notice.tsx';

export function MessageBox({ task }: { task: Task }) {
  const [text, setText] = useDraft(`message.${task.id}`);
  const action = useAction();
  const hasEnded = task.activity === 'ended';
  if (hasEnded && text === '') return null;

  const send = () => call('POST /tasks/:id/messages', { id: task.id, input: { text } }).then(() => setText(''));
  return (
    <Form onSend={() => action.run(send)} className="border-t bg-sunken p-3">
      <Failure message={hasEnded ? 'This task has ended, so it takes no more messages.' : action.error} />
      <div className="flex items-end gap-2 *:last:shrink-0">
        <TextBox label="Message to the agent" value={text} onChange={setText} />
        <Button disabled={action.busy || hasEnded || text.trim() === ''}>Send</Button>
      </div>
    </Form>
  );
}
