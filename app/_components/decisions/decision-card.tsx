import Link from 'next/link';
import type { Decision } from '../../../lib/api/objects.ts';
import type { AnswerInput } from '../../../lib/api/routes.ts';
import { call } from '../../_client/api.ts';
import { drafts } from '../../_client/storage.ts';
import { useAction } from '../../_client/use-action.ts';
import { Age } from '../age.tsx';
import { Badge, ScriptedBadge } from '../badge.tsx';
import { Failure, Notice, type Tone } from '../notice.tsx';
import { Line } from '../text.tsx';
import { describeClosing, draftKeys } from './answering.ts';
import { QuestionForm } from './question-form.tsx';
import { ReviewSummary } from './review-summary.tsx';
import { ToolForm } from './tool-form.tsx';
import { TroubleForm } from './trouble-form.tsx';

const KINDS: Record<Decision['kind'], [string, Tone]> = {
  tool: ['Permission', 'accent'],
  question: ['Question', 'accent'],
  review: ['Review', 'good'],
  trouble: ['Trouble', 'bad'],
};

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
  const [kind, tone] = KINDS[decision.kind];
  const isClosed = decision.status !== 'open';

  function finish() {
    for (const key of draftKeys(decision)) drafts.set(key, '');
    onFinish?.();
  }
  function send(input: AnswerInput) {
    onTouch?.();
    void action.run(() => call('POST /decisions/:id/answer', { id: decision.id, input }).then(finish));
  }
  const form = { disabled: action.busy || isClosed || isStale === true, send };

  return (
    <article id={`decision-${decision.id}`} aria-label={kind} className="card" onInput={onTouch}>
      <header className="flex flex-wrap items-center gap-x-2 gap-y-1 border-b bg-sunken px-4 py-2 text-xs text-muted">
        <Badge tone={tone}>{kind}</Badge>
        <Link
          href={`/tasks/${decision.task}`}
          prefetch={false}
          className="truncate hover:underline max-sm:order-last max-sm:w-full sm:flex-1"
        >
          <Line text={decision.repository} className="font-medium text-ink" /> · <Line text={decision.task_title} />
        </Link>
        <ScriptedBadge of={decision} />
        <span className="ml-auto">
          <Age time={decision.created_at} />
        </span>
      </header>
      <div className="flex flex-col gap-3 px-4 py-3">
        {decision.kind !== 'question' && (
          <h3 className="font-semibold">
            <Line text={decision.kind === 'tool' ? `The agent asks to use ${decision.tool}` : decision.title} />
          </h3>
        )}
        {decision.kind === 'tool' && <ToolForm decision={decision} {...form} />}
        {decision.kind === 'question' && <QuestionForm decision={decision} {...form} />}
        {decision.kind === 'trouble' && <TroubleForm decision={decision} {...form} />}
        {decision.kind === 'review' && <ReviewSummary decision={decision} />}
        {isClosed && (
          <Notice tone="plain">
            <Line text={describeClosing(decision)} />
          </Notice>
        )}
        {isStale && !action.busy && (
          <Notice tone="warn">
            This Decision is no longer open: it was already answered, or its task has moved on.{' '}
            <button type="button" className="cursor-pointer underline" onClick={finish}>
              Dismiss
            </button>
          </Notice>
        )}
        {!isStale && !isClosed && <Failure message={action.error} />}
      </div>
    </article>
  );
}
