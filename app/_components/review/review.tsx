import Link from 'next/link';
import { useQuery } from '../../_client/use-query.ts';
import { Age } from '../age.tsx';
import { ScriptedBadge } from '../badge.tsx';
import type { DecisionOf } from '../decisions/answering.ts';
import { Failure, Notice, Pending } from '../notice.tsx';
import { Facts, Section } from '../section.tsx';
import { Block, Line, PageTitle } from '../text.tsx';
import { Check, Commits } from './candidate-view.tsx';
import { DiffView } from './diff-view.tsx';
import { ReviewAnswer } from './review-answer.tsx';
import { type Warning, warningsFor } from './warnings.ts';

export function Review({ decision, taskId }: { decision: DecisionOf<'review'>; taskId: string }) {
  const task = useQuery('GET /tasks/:id', { id: taskId });
  const diff = useQuery('GET /tasks/:id/diff', { id: taskId, input: { sha: decision.sha } }, { fixed: true });
  // The task knows only its newest candidate, which must not be shown as if it were an older review's.
  const candidate = task.data?.candidate?.sha === decision.sha ? task.data.candidate : undefined;
  const summary = candidate && task.data?.summary;
  const code = (text: string | null) => text && <Line text={text} className="font-mono text-xs" />;

  return (
    <>
      <PageTitle text="Ready to push?" />
      <header className="flex flex-col gap-1">
        <div className="flex flex-wrap items-center gap-x-3">
          <h1 className="text-xl font-semibold">Ready to push?</h1>
          <ScriptedBadge of={decision} />
        </div>
        <p className="text-muted">
          <Link href={`/tasks/${taskId}`} prefetch={false} className="link">
            <Line text={decision.task_title ?? taskId} />
          </Link>{' '}
          · <Age time={decision.created_at} />
        </p>
      </header>
      <div className="grid grid-cols-1 items-start gap-6 lg:grid-cols-[minmax(0,1fr)_27rem]">
        <section
          aria-label="Your answer"
          className="card flex flex-col gap-3 p-4 lg:sticky lg:top-4 lg:order-last lg:max-h-[calc(100vh-2rem)] lg:overflow-y-auto"
        >
          <Facts
            facts={{
              Repository: decision.repository && <Line text={decision.repository} className="font-medium" />,
              Remote: code(decision.url),
              Branch: code(decision.branch),
              'Also moves': code(decision.fast_forward),
              Commit: code(decision.sha),
              Check: candidate?.check?.status === 'passed' && <span className="text-good">Passed</span>,
            }}
          />
          {candidate &&
            diff.data &&
            warningsFor(candidate, diff.data).map((warning) => <WarningNotice key={warning.text} {...warning} />)}
          <ReviewAnswer decision={decision} task={task.data} shownSha={candidate && diff.data?.sha} />
        </section>
        <div className="flex flex-col gap-5">
          {!task.data && <Failure message={task.error} />}
          {summary && (
            <Section title="Summary" note="in the agent's words">
              <Block text={summary} className="card max-h-80 overflow-y-auto px-3 py-2.5" />
            </Section>
          )}
          {candidate && <Commits commits={candidate.commits} />}
          {candidate && <Check check={candidate.check} />}
          {diff.data ? <DiffView diff={diff.data} /> : <Pending error={diff.error} />}
        </div>
      </div>
    </>
  );
}

function WarningNotice({ tone, text, items }: Warning) {
  return (
    <Notice tone={tone}>
      {text}
      {items.length > 0 && (
        <ul className="mt-1 max-h-40 overflow-y-auto font-mono text-xs text-ink">
          {[...new Set(items)].map((item) => (
            <li key={item}>
              <Line text={item} />
            </li>
          ))}
        </ul>
      )}
    </Notice>
  );
}
