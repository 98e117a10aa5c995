import { type ReactNode, useState } from 'react';
import type { Decision } from '../../../lib/api/objects.ts';
import { DecisionCard } from './decision-card.tsx';

/** Open Decisions, oldest first. One that closes while the user is answering it stays, with their text, until dismissed. */
export function DecisionList({ open, empty }: { open: Decision[]; empty?: ReactNode }) {
  const [touched, setTouched] = useState<Decision[]>([]);
  const [finished, setFinished] = useState<string[]>([]);
  const stale = touched.filter(({ id }) => !open.some((decision) => decision.id === id));
  const shown = [...open, ...stale]
    .filter(({ id }) => !finished.includes(id))
    .sort((a, b) => a.created_at.localeCompare(b.created_at));

  if (shown.length === 0) return empty;
  return (
    <div className="flex flex-col gap-3">
      {shown.map((decision) => (
        <DecisionCard
          key={decision.id}
          decision={decision}
          isStale={stale.includes(decision)}
          onTouch={() => setTouched((all) => (all.some(({ id }) => id === decision.id) ? all : [...all, decision]))}
          onFinish={() => setFinished((all) => [...all, decision.id])}
        />
      ))}
    </div>
  );
}
