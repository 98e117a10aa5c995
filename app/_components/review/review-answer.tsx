import Link from 'next/link';
import type { TaskDetail } from '../../../lib/api/objects.ts';
import { call } from '../../_client/api.ts';
import { answerWithPasskey } from '../../_client/passkey.ts';
import { useAction } from '../../_client/use-action.ts';
import { useDraft } from '../../_client/use-draft.ts';
import { useQuery } from '../../_client/use-query.ts';
import { ACTIVITIES } from '../badge.tsx';
import { Button } from '../button.tsx';
import { type DecisionOf, describeClosing, draftKey } from '../decisions/answering.ts';
import { Form, TextBox } from '../form.tsx';
import { Failure, Notice } from '../notice.tsx';
import { AddPasskeyCommand } from '../sign-in.tsx';
import { Block, Code, Line, shortSha } from '../text.tsx';

interface Props {
  decision: DecisionOf<'review'>;
  task: TaskDetail | undefined;
  /** The commit whose diff and warnings are on the page. Until there is one, nothing can be approved. */
  shownSha: string | undefined;
}

export function ReviewAnswer({ decision, task, shownSha }: Props) {
  const [reason, setReason] = useDraft(draftKey(decision));
  const lacksPasskey = useQuery('GET /session').data?.has_passkey === false;
  const action = useAction();
  const { id } = decision;

  if (decision.status !== 'open') {
    return (
      <>
        <Outcome decision={decision} task={task} />
        {reason !== '' && !action.busy && <TextBox label="Your unsent text" value={reason} onChange={setReason} />}
      </>
    );
  }

  async function requestChanges() {
    if (reason.trim() === '') throw new Error('Write what the agent should change first.');
    await call('POST /decisions/:id/answer', { id, input: { option: 'reject', text: reason } });
    setReason('');
  }

  return (
    <>
      <Failure message={action.error} />
      {lacksPasskey && (
        <Notice tone="accent">
          Approving here needs a passkey. Run <AddPasskeyCommand /> on the host, or approve there with{' '}
          <Code>{`whr approve ${id} --sha ${shortSha(decision.sha)}`}</Code>.
        </Notice>
      )}
      <Button
        primary
        disabled={action.busy || shownSha === undefined || lacksPasskey}
        onPress={() =>
          shownSha && action.run(() => answerWithPasskey([{ decision: id, option: 'approve', sha: shownSha }]))
        }
      >
        Approve with passkey
      </Button>
      <Form onSend={() => action.run(requestChanges)} className="border-t pt-3">
        <TextBox label="What should the agent change?" value={reason} onChange={setReason} />
        <Button disabled={action.busy}>Request changes</Button>
      </Form>
    </>
  );
}

function Outcome({ decision, task }: Omit<Props, 'shownSha'>) {
  const { answer } = decision;
  // The task is read apart from the Decision, and may still list it as open.
  const next = task?.decisions.find(({ id }) => id !== decision.id);
  const isPushed = task?.pushed_sha === decision.sha;
  const progress = task?.candidate?.sha === decision.sha && `${ACTIVITIES[task.activity]}.`;
  return (
    <>
      {answer?.option === 'approve' && (
        <Notice tone="good">
          <strong className="font-semibold">Approved.</strong>{' '}
          {isPushed ? <Line text={`Pushed to ${decision.branch}.`} /> : progress}
        </Notice>
      )}
      {answer?.option === 'reject' && (
        <Notice tone="plain">
          <strong className="font-semibold">Changes requested.</strong> Nothing was pushed.
          {answer.text && <Block text={answer.text} className="mt-1 text-ink" />}
        </Notice>
      )}
      {!answer && <Notice tone="warn">{describeClosing(decision)} Nothing was pushed for it.</Notice>}
      {next && (
        <Link href={`/decisions/${next.id}`} prefetch={false} className="button button-primary">
          {next.kind === 'review' ? 'Open the newer review' : 'Open the next Decision'}
        </Link>
      )}
      <Link href={`/tasks/${decision.task}`} prefetch={false} className="button">
        Go to the task
      </Link>
    </>
  );
}
