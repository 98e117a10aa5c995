import { useCallback, useEffect, useState } from 'react';
import type { Event } from '../../lib/api/events.ts';
import { messageOf } from '../../lib/errors.ts';
import { call } from './api.ts';
import { live } from './live-events.ts';

const PAGE = 200;
/** A page left open beside a long run drops its oldest events, which can be loaded again. */
const MAX_LIVE_EVENTS = 2000;

interface Transcript {
  events: Event[];
  hasEarlier: boolean;
  error?: string | undefined;
}

function merge(known: Event[], more: Event[]): Event[] {
  return [...new Map([...more, ...known].map((event) => [event.id, event])).values()].sort((a, b) => a.id - b.id);
}

/** A task's latest events, oldest first and kept up to date. `task` is a whole id. */
export function useTranscript(task: string): Transcript & { loadEarlier(): Promise<boolean> } {
  const [transcript, setTranscript] = useState<Transcript>({ events: [], hasEarlier: false });

  const load = useCallback(
    async (before?: number) => {
      try {
        const page = await call('GET /tasks/:id/events', { id: task, input: { before, limit: PAGE } });
        setTranscript(({ events }) => ({ events: merge(events, page), hasEarlier: page.length === PAGE }));
        return true;
      } catch (error) {
        setTranscript((last) => ({ ...last, error: messageOf(error) }));
        return false;
      }
    },
    [task],
  );

  useEffect(() => {
    let loaded = load();
    return live.subscribe({
      events(arrived) {
        const ours = arrived.filter((event) => event.task === task);
        if (ours.length === 0) return;
        setTranscript((last) => {
          const all = merge(last.events, ours);
          const events = all.slice(-MAX_LIVE_EVENTS);
          return { ...last, events, hasEarlier: last.hasEarlier || events.length < all.length };
        });
      },
      reachable(isReachable) {
        if (isReachable) loaded = loaded.then((done) => done || load());
      },
    });
  }, [task, load]);

  return { ...transcript, loadEarlier: () => load(transcript.events[0]?.id) };
}
