import Link from 'next/link';
import type { Task } from '../../../lib/api/objects.ts';
import { Age } from '../age.tsx';
import { ACTIVITIES, ScriptedBadge, StateBadge } from '../badge.tsx';
import { Line } from '../text.tsx';

export function TaskList({ tasks }: { tasks: Task[] }) {
  return (
    <ul className="card divide-y">
      {tasks.map((task) => (
        <li key={task.id}>
          <Link
            href={`/tasks/${task.id}`}
            prefetch={false}
            className="flex flex-col gap-1 px-4 py-2.5 -outline-offset-2 hover:bg-sunken"
          >
            <span className="flex items-start gap-2">
              <Line text={task.title} className="line-clamp-2 flex-1 font-medium" />
              <StateBadge task={task} />
            </span>
            <span className="flex flex-wrap items-center gap-x-2 gap-y-1 text-xs text-muted">
              <span>
                <Line text={task.repository} /> · {task.activity !== 'ended' && `${ACTIVITIES[task.activity]} · `}
                <Age time={task.updated_at} />
              </span>
              <ScriptedBadge of={task} />
            </span>
          </Link>
        </li>
      ))}
    </ul>
  );
}
