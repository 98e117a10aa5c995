import type { TaskDetail } from '../../../lib/api/objects.ts';
import { Facts, Section } from '../section.tsx';
import { counted, Line, shortSha } from '../text.tsx';

export function TaskFacts({ task }: { task: TaskDetail }) {
  const code = (text: string | null | undefined) => text && <Line text={text} className="font-mono text-xs" />;
  const tokens = task.runs.reduce((sum, run) => sum + run.tokens, 0);
  const cost = task.runs.reduce((sum, run) => sum + (run.cost_usd ?? 0), 0);
  const unpushed = task.work?.sha === task.pushed_sha ? undefined : task.work;
  return (
    <Section title="Details">
      <div className="card flex flex-col gap-3 p-4">
        <Facts
          facts={{
            Task: code(task.id),
            Repository: <Line text={task.repository} />,
            Branch: code(task.branch),
            Target: code(task.target_branch),
            Pushed: code(task.pushed_sha && shortSha(task.pushed_sha)),
            Workflow: <Line text={task.workflow} />,
            Agent: <Line text={`${task.agent}, ${task.mode}`} />,
            Model: task.scripted ? 'Scripted' : <Line text={task.model ?? "The agent's default"} />,
            Usage: !task.scripted && tokens > 0 && `${counted(tokens, 'token')}${cost ? `, $${cost.toFixed(2)}` : ''}`,
          }}
        />
        {unpushed && (
          <div className="flex flex-col gap-1 border-t pt-3">
            <span className="text-xs text-muted">To get the unpushed work, on the host:</span>
            <Line text={`git fetch ${unpushed.git_dir} ${unpushed.ref}`} className="code-block" />
          </div>
        )}
      </div>
    </Section>
  );
}
