import type { CheckResult, Commit } from '../../../lib/api/objects.ts';
import { Badge } from '../badge.tsx';
import { Section } from '../section.tsx';
import { Block, Line, shortSha } from '../text.tsx';

const SUMMARY = 'flex min-h-10 items-center gap-2.5 px-3 py-2';

export function Commits({ commits }: { commits: Commit[] }) {
  return (
    <Section title="Commits" note={commits.length}>
      <div className="card divide-y">
        {commits.map(({ sha, subject, message, author }) => (
          <details key={sha}>
            <summary className={SUMMARY}>
              <span className="fold-mark" />
              <Line text={subject} className="flex-1" />
              <Line text={shortSha(sha)} className="shrink-0 font-mono text-xs text-muted" />
            </summary>
            <div className="flex flex-col gap-1.5 px-3 pb-3">
              <Block text={message.trimEnd()} className="code-block" />
              <Line text={`Author: ${author}`} className="text-xs text-muted" />
            </div>
          </details>
        ))}
      </div>
    </Section>
  );
}

export function Check({ check }: { check: CheckResult | null }) {
  if (check === null || check.status === 'none') return null;
  const hasFailed = check.status === 'failed';
  const exit = hasFailed && check.exit_code !== null ? `exit code ${check.exit_code} · ` : '';
  return (
    <Section title="Check" note="run on this commit in a fresh sandbox">
      <details className="card" open={hasFailed}>
        <summary className={SUMMARY}>
          <span className="fold-mark" />
          <Badge tone={hasFailed ? 'bad' : 'good'}>{hasFailed ? 'Failed' : 'Passed'}</Badge>
          <Line text={check.command ?? ''} className="flex-1 font-mono text-xs" />
          <span className="shrink-0 text-xs text-muted">
            {exit}
            {(check.duration_ms / 1000).toFixed(1)} s
          </span>
        </summary>
        <div className="px-3 pb-3">
          <Block
            text={check.output.trimEnd() || 'It printed nothing.'}
            className="code-block max-h-96 overflow-y-auto"
          />
        </div>
      </details>
    </Section>
  );
}
