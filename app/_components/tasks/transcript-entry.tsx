import { memo, useState } from 'react';
import { describeMilestone, type EventOf, isEvent } from '../../../lib/api/describe-event.ts';
import type { Event } from '../../../lib/api/events.ts';
import { Badge } from '../badge.tsx';
import { ToolInput } from '../decisions/tool-input.tsx';
import { Block, Line } from '../text.tsx';

export type ToolResult = EventOf<'agent.tool_result'>;

interface Props {
  event: Event;
  /** For a tool call, once it has one. */
  result?: ToolResult | undefined;
}

export const TranscriptEntry = memo(function TranscriptEntry({ event, result }: Props) {
  if (isEvent(event, 'agent.tool_call')) return <ToolCall call={event.data} result={result?.data} />;
  if (isEvent(event, 'agent.text')) return <Speech event={event} speaker="Agent" />;
  if (isEvent(event, 'message.sent')) {
    const speaker = event.data.from === 'human' ? 'You' : 'Workharbor';
    return <Speech event={event} speaker={speaker} className="rounded-md bg-accent-soft px-3 py-2" />;
  }
  const remark = isEvent(event, 'notice') ? event.data.text : describeMilestone(event);
  if (remark === undefined) return null;
  return (
    <li className="flex items-baseline gap-2.5 text-xs text-muted">
      <span className="size-1.5 shrink-0 -translate-y-px rounded-full bg-line" />
      <Line text={remark} className="flex-1" />
      <Clock time={event.at} />
    </li>
  );
});

function Clock({ time }: { time: string }) {
  const date = new Date(time);
  return (
    <time dateTime={time} title={date.toLocaleString()} className="shrink-0 text-xs text-muted tabular-nums">
      {date.toLocaleTimeString([], { hour: '2-digit', minute: '2-digit' })}
    </time>
  );
}

interface SpeechProps {
  event: EventOf<'agent.text' | 'message.sent'>;
  speaker: string;
  className?: string;
}

function Speech({ event, speaker, className }: SpeechProps) {
  return (
    <li className={className}>
      <div className="flex items-baseline justify-between">
        <span className="text-xs font-semibold">{speaker}</span>
        <Clock time={event.at} />
      </div>
      <Block text={event.data.text} />
    </li>
  );
}

function ToolCall({ call, result }: { call: EventOf<'agent.tool_call'>['data']; result?: ToolResult['data'] }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <li>
      <details className="rounded-md border" onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary className="flex min-h-10 items-center gap-2.5 px-3 text-xs sm:min-h-8">
          <span className="fold-mark" />
          <Line text={call.tool} className="max-w-1/2 shrink-0 truncate font-semibold" />
          <Line text={call.summary} className="flex-1 truncate font-mono text-muted" />
          {result?.failed && <Badge tone="bad">Failed</Badge>}
        </summary>
        {isOpen && (
          <div className="flex flex-col gap-2 px-3 pb-3">
            <ToolInput input={fieldsOf(call.input)} />
            <span className="-mb-1 text-xs text-muted">{result ? 'Result' : 'No result yet'}</span>
            {result && <Block text={result.text} className="code-block max-h-96 overflow-y-auto" />}
          </div>
        )}
      </details>
    </li>
  );
}

/** The input is JSON, unless it was cut to the event limit. */
function fieldsOf(input: string): Record<string, unknown> {
  try {
    const fields = JSON.parse(input);
    return typeof fields === 'object' && fields !== null ? fields : { input };
  } catch {
    return { input };
  }
}
