import Link from 'next/link';
import type { Alert } from '../../lib/api/oversight.ts';
import { useQuery } from '../_client/use-query.ts';
import { Age } from './age.tsx';
import { Badge } from './badge.tsx';
import { Fold } from './fold.tsx';
import { Failure } from './notice.tsx';
import { Section } from './section.tsx';
import { Sentence } from './text.tsx';

const UNFOLDED_ALERTS = 3;

const KINDS: Record<Alert['kind'], string> = {
  upload: 'Large upload',
  denied_hosts: 'Denied hosts',
  token_spike: 'Token spike',
  budget: 'Budget',
};

export function Alerts() {
  const { data: alerts, error } = useQuery('GET /alerts');
  if (!alerts) return <Failure message={error} />;
  if (alerts.length === 0) return null;
  const earlier = alerts.slice(UNFOLDED_ALERTS);
  return (
    <Section title="Alerts" note="of the last 24 hours">
      <div className="card divide-y">
        <AlertList alerts={alerts.slice(0, UNFOLDED_ALERTS)} />
        {earlier.length > 0 && (
          <Fold title={`${earlier.length} earlier`}>
            <AlertList alerts={earlier} />
          </Fold>
        )}
      </div>
    </Section>
  );
}

function AlertList({ alerts }: { alerts: Alert[] }) {
  return (
    <ul className="divide-y">
      {alerts.map(({ id, at, kind, task, message }) => (
        <li key={id} className="flex flex-col gap-1 px-4 py-2.5">
          <div className="flex items-center gap-2 text-xs text-muted">
            <Badge tone="warn">{KINDS[kind]}</Badge>
            {task !== null && (
              <Link href={`/tasks/${task}`} prefetch={false} className="link">
                Task {task}
              </Link>
            )}
            <span className="ml-auto">
              <Age time={at} />
            </span>
          </div>
          <p>
            <Sentence text={message} />
          </p>
        </li>
      ))}
    </ul>
  );
}
