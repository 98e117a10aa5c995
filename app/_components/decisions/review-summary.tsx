import Link from 'next/link';
import { Line, shortSha } from '../text.tsx';
import type { DecisionOf } from './answering.ts';

/** A review is answered only on its own page, beside the diff. */
export function ReviewSummary({ decision }: { decision: DecisionOf<'review'> }) {
  return (
    <div className="flex flex-col gap-3 sm:flex-row sm:items-center sm:justify-between">
      <p className="text-muted">
        Push <Line text={shortSha(decision.sha)} className="font-mono text-xs text-ink" /> to{' '}
        <Line text={decision.branch} className="font-mono text-xs text-ink" />
      </p>
      <Link href={`/decisions/${decision.id}`} prefetch={false} className="button button-primary shrink-0">
        Review the changes
      </Link>
    </div>
  );
}
