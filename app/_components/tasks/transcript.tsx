import { useLayoutEffect, useRef } from 'react';
import { isEvent } from '../../../lib/api/describe-event.ts';
import type { Task } from '../../../lib/api/objects.ts';
import { useTranscript } from '../../_client/use-transcript.ts';
import { ACTIVITIES } from '../badge.tsx';
import { Button } from '../button.tsx';
import { Failure } from '../notice.tsx';
import { Section } from '../section.tsx';
import { MessageBox } from './message-box.tsx';
import { type ToolResult, TranscriptEntry } from './transcript-entry.tsx';

/** A reader who is this close to the end is following the run. */
const FOLLOW_PIXELS = 48;

export function Transcript({ task }: { task: Task }) {
  const { events, hasEarlier, error, loadEarlier } = useTranscript(task.id);
  const pane = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);
  const newest = events.at(-1)?.id;

  useLayoutEffect(() => {
    if (newest !== undefined && isFollowing.current) pane.current?.scrollTo({ top: pane.current.scrollHeight });
  }, [newest]);

  const results = new Map<string, ToolResult>();
  for (const event of events) if (isEvent(event, 'agent.tool_result')) results.set(event.data.call, event);

  return (
    <Section title="Transcript" note={ACTIVITIES[task.activity]}>
      <div className="card">
        <div
          ref={pane}
          role="log"
          className="flex max-h-[max(20rem,100dvh-19rem)] flex-col gap-3 overflow-y-auto p-3 -outline-offset-2 sm:p-4"
          onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
            isFollowing.current = scrollHeight - scrollTop - clientHeight < FOLLOW_PIXELS;
          }}
        >
          <Failure message={error} />
          {hasEarlier && <Button onPress={loadEarlier}>Show earlier</Button>}
          <ol className="flex flex-col gap-2.5">
            {events.map((event) => (
              <TranscriptEntry
                key={event.id}
                event={event}
                result={isEvent(event, 'agent.tool_call') ? results.get(event.data.call) : undefined}
              />
            ))}
          </ol>
        </div>
        <MessageBox task={task} />
      </div>
    </Section>
  );
}
