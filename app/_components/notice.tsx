import type { ReactNode } from 'react';
import { Sentence } from './text.tsx';

export const TONES = {
  plain: 'border-line bg-sunken text-muted',
  accent: 'border-accent/30 bg-accent-soft text-accent',
  good: 'border-good/30 bg-good-soft text-good',
  warn: 'border-warn/30 bg-warn-soft text-warn',
  bad: 'border-bad/30 bg-bad-soft text-bad',
};
export type Tone = keyof typeof TONES;

export function Notice({ tone, children }: { tone: Tone; children: ReactNode }) {
  return (
    <div role={tone === 'bad' ? 'alert' : 'status'} className={`rounded-md border px-3 py-2 ${TONES[tone]}`}>
      {children}
    </div>
  );
}

export function Failure({ message }: { message: string | undefined }) {
  if (message === undefined) return null;
  return (
    <Notice tone="bad">
      <Sentence text={message} />
    </Notice>
  );
}

/** Stands in for something that has not been read yet, or could not be. */
export function Pending({ error }: { error: string | undefined }) {
  return error === undefined ? <p className="text-muted">Loading…</p> : <Failure message={error} />;
}
