import type { TaskDetail } from '../../../lib/api/objects.ts';
import { Facts, Section } from '../section.tsx';
import { Line, shortSha } from '../text.tsx';
import { describeCost } from './cost.ts';
import { ModeControl } from './mode-control.tsx';

export function TaskFacts({ task }: { task: TaskDetail }) {
  const code = (text: string | null | undefined) => text && <Line text={text} className="font-mono text-xs" />;
  const tokens = task.runs.reduce((sum, run) => sum + run.tokens, 0);
  const isMetered = !task.scripted && task.runs.length > 0;
  const hasEnded = task.activity === 'ended';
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
            Agent: <Line text={task.agent} />,
            Model: task.scripted ? 'Scripted' : <Line text={task.model ?? "The agent's default"} />,
            Mode: hasEnded && task.mode,
            Tokens: isMetered && tokens.toLocaleString('en'),
            Cost: isMetered && describeCost(task.runs),
          }}
        />
        {!hasEnded && <ModeControl task={task} />}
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
