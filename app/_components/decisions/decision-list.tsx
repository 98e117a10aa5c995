import { type ReactNode, useState } from 'react';
import type { Decision } from '../../../lib/api/objects.ts';
import type { DecisionOf } from './answering.ts';
import { DecisionCard } from './decision-card.tsx';
import { HostsCard } from './hosts-card.tsx';

/** The most that the API lists at once. */
export const LISTED_DECISIONS = 1000;

/**
 * Open Decisions, oldest first, with a task's hosts on one card. One that closes while the user is answering it stays,
 * with their text, until dismissed.
 */
export function DecisionList({ open, empty }: { open: Decision[]; empty?: ReactNode }) {
  const [touched, setTouched] = useState<Decision[]>([]);
  const [finished, setFinished] = useState<string[]>([]);
  const stale = touched.filter(({ id }) => !open.some((decision) => decision.id === id));
  const shown = [...open, ...stale]
    .filter(({ id }) => !finished.includes(id))
    .sort((a, b) => a.created_at.localeCompare(b.created_at));
  const hosts = shown.filter(
    (decision): decision is DecisionOf<'egress'> =>
      decision.kind === 'egress' && decision.task !== null && !stale.includes(decision),
  );
  const finish = (ids: string[]) => setFinished((all) => [...all, ...ids]);

  function cardOf(decision: Decision) {
    const isOpenHost = hosts.some(({ id }) => id === decision.id);
    const [first, ...others] = isOpenHost ? hosts.filter(({ task }) => task === decision.task) : [];
    if (first && others.length > 0) {
      return (
        first === decision && <HostsCard key={`hosts-${first.task}`} hosts={[first, ...others]} onFinish={finish} />
      );
    }
    return (
      <DecisionCard
        key={decision.id}
        decision={decision}
        isStale={stale.includes(decision)}
        onTouch={() => setTouched((all) => (all.some(({ id }) => id === decision.id) ? all : [...all, decision]))}
        onFinish={() => finish([decision.id])}
      />
    );
  }

  if (shown.length === 0) return empty;
  return <div className="flex flex-col gap-3">{shown.map(cardOf)}</div>;
}
