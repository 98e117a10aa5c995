'use client';

import { useParams } from 'next/navigation';
import { Fragment } from 'react';
import { useQuery } from '../../../_client/use-query.ts';
import { Age } from '../../../_components/age.tsx';
import { ScriptedBadge, StateBadge } from '../../../_components/badge.tsx';
import { DecisionList } from '../../../_components/decisions/decision-list.tsx';
import { Pending } from '../../../_components/notice.tsx';
import { TaskControls } from '../../../_components/tasks/task-controls.tsx';
import { TaskFacts } from '../../../_components/tasks/task-facts.tsx';
import { TaskNetwork } from '../../../_components/tasks/task-network.tsx';
import { Transcript } from '../../../_components/tasks/transcript.tsx';
import { Line, PageTitle } from '../../../_components/text.tsx';

export default function TaskPage() {
  const { id } = useParams<{ id: string }>();
  const { data: task, error } = useQuery('GET /tasks/:id', { id });
  if (!task) return <Pending error={error} />;
  return (
    <Fragment key={task.id}>
      <PageTitle text={task.title} />
      <header className="flex flex-col gap-3 sm:flex-row sm:items-start sm:justify-between">
        <div className="flex flex-col gap-1.5">
          <h1 className="text-xl leading-snug font-semibold">
            <Line text={task.title} />
          </h1>
          <div className="flex flex-wrap items-center gap-2 text-muted">
            <StateBadge task={task} />
            <ScriptedBadge of={task} />
            <span>
              started <Age time={task.created_at} />
            </span>
          </div>
        </div>
        <TaskControls task={task} />
      </header>
      <div className="grid grid-cols-1 items-start gap-6 lg:grid-cols-[minmax(0,1fr)_23rem]">
        <div className="flex flex-col gap-5">
          <DecisionList open={task.decisions} />
          <Transcript task={task} />
        </div>
        <div className="flex flex-col gap-5">
          <TaskFacts task={task} />
          <TaskNetwork task={task.id} />
        </div>
      </div>
    </Fragment>
  );
}
