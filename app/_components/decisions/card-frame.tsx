import Link from 'next/link';
import type { ReactNode } from 'react';
import type { Decision } from '../../../lib/api/objects.ts';
import { Age } from '../age.tsx';
import { Badge, ScriptedBadge } from '../badge.tsx';
import type { Tone } from '../notice.tsx';
import { Line } from '../text.tsx';

const KINDS: Record<Decision['kind'], [string, Tone]> = {
  tool: ['Permission', 'accent'],
  question: ['Question', 'accent'],
  egress: ['Host', 'warn'],
  change: ['Policy change', 'warn'],
  review: ['Review', 'good'],
  trouble: ['Trouble', 'bad'],
};

interface Props {
  decision: Decision;
  /** In place of the name of the Decision's kind. */
  label?: string;
  onInput?: (() => void) | undefined;
  children: ReactNode;
}

/** A card whose header says what kind of Decision it holds, where that comes from, and how old it is. */
export function CardFrame({ decision, label = KINDS[decision.kind][0], onInput, children }: Props) {
  return (
    <article id={`decision-${decision.id}`} aria-label={label} className="card" onInput={onInput}>
      <header className="flex flex-wrap items-center gap-x-2 gap-y-1 border-b bg-sunken px-4 py-2 text-xs text-muted">
        <Badge tone={KINDS[decision.kind][1]}>{label}</Badge>
        <Source decision={decision} />
        <ScriptedBadge of={decision} />
        <span className="ml-auto">
          <Age time={decision.created_at} />
        </span>
      </header>
      <div className="flex flex-col gap-3 px-4 py-3">{children}</div>
    </article>
  );
}

function Source({ decision: { kind, task, task_title, repository } }: { decision: Decision }) {
  const place = 'truncate max-sm:order-last max-sm:w-full sm:flex-1';
  const words = (
    <>
      {repository !== null && (
        <>
          <Line text={repository} className="font-medium text-ink" /> ·{' '}
        </>
      )}
      <Line text={task_title ?? (kind === 'change' ? 'config.json' : 'whr exec')} />
    </>
  );
  if (task === null) return <span className={place}>{words}</span>;
  return (
    <Link href={`/tasks/${task}`} prefetch={false} className={`${place} hover:underline`}>
      {words}
    </Link>
  );
}
