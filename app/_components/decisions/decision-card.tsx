import type { Decision } from '../../../lib/api/objects.ts';
import type { AnswerInput } from '../../../lib/api/routes.ts';
import { sendAnswers } from '../../_client/send-answers.ts';
import { drafts } from '../../_client/storage.ts';
import { useAction } from '../../_client/use-action.ts';
import { Failure, Notice } from '../notice.tsx';
import { Line } from '../text.tsx';
import { describeClosing, draftKeys, whatMovedOn } from './answering.ts';
import { CardFrame } from './card-frame.tsx';
import { ChangeForm } from './change-form.tsx';
import { HostForm } from './host-form.tsx';
import { QuestionForm } from './question-form.tsx';
import { ReviewSummary } from './review-summary.tsx';
import { ToolForm } from './tool-form.tsx';
import { TroubleForm } from './trouble-form.tsx';

interface Props {
  decision: Decision;
  /** It has left the open ones, and `decision` is how it last looked. */
  isStale?: boolean;
  /** The user has begun to answer. */
  onTouch?(): void;
  /** The user has answered it, or dismissed it when stale. */
  onFinish?(): void;
}

export function DecisionCard({ decision, isStale, onTouch, onFinish }: Props) {
  const action = useAction();
  const isClosed = decision.status !== 'open';

  function finish() {
    for (const key of draftKeys(decision)) drafts.set(key, '');
    onFinish?.();
  }
  function send(input: AnswerInput) {
    onTouch?.();
    void action.run(() => sendAnswers([decision], input).then(finish));
  }
  const form = { disabled: action.busy || isClosed || isStale === true, send };

  return (
    <CardFrame decision={decision} onInput={onTouch}>
      {decision.kind !== 'question' && decision.kind !== 'egress' && (
        <h3 className="font-semibold">
          <Line text={decision.kind === 'tool' ? `The agent asks to use ${decision.tool}` : decision.title} />
        </h3>
      )}
      {decision.kind === 'tool' && <ToolForm decision={decision} {...form} />}
      {decision.kind === 'question' && <QuestionForm decision={decision} {...form} />}
      {decision.kind === 'egress' && <HostForm decision={decision} {...form} />}
      {decision.kind === 'change' && <ChangeForm decision={decision} {...form} />}
      {decision.kind === 'trouble' && <TroubleForm decision={decision} {...form} />}
      {decision.kind === 'review' && <ReviewSummary decision={decision} />}
      {isClosed && (
        <Notice tone="plain">
          <Line text={describeClosing(decision)} />
        </Notice>
      )}
      {isStale && !action.busy && (
        <Notice tone="warn">
          This Decision is no longer open: it was already answered, or {whatMovedOn(decision)}.{' '}
          <button type="button" className="cursor-pointer underline" onClick={finish}>
            Dismiss
          </button>
        </Notice>
      )}
      {!isStale && !isClosed && <Failure message={action.error} />}
    </CardFrame>
  );
}
