import { posix } from 'node:path';
import { MODEL_PORT } from '../../../lib/channel.ts';
import { messageOf } from '../../../lib/errors.ts';
import { FRAME } from '../../../lib/frames.ts';
import { formatBytes, LIMITS } from '../../../lib/limits.ts';
import { defaultPermissionMode } from '../../../lib/policy.ts';
import { findAgent } from '../../agents/agents.ts';
import type { Guest } from '../../channel/guest.ts';
import { followRun } from '../../runs/follow-run.ts';
import type { RunRow } from '../../runs/run-records.ts';
import { INSIDE } from '../../runtimes/runtime.ts';
import { houseRules, INTERRUPTED } from '../briefings.ts';
import type { TaskRow } from '../task-state.ts';
import { Trouble } from '../trouble.ts';
import { filled, record, type Services, type StepFunction, workflowOf } from './step.ts';

const INSTRUCTION_FILES = ['AGENTS.md', 'CLAUDE.md'];
const CHANNEL_ATTEMPTS = 3;
/** How long an agent that has ended its turn gets to save its conversation and exit. */
const FAREWELL_MS = 3000;

/** Lets the agent work until its turn ends: in the sandbox that an earlier supervisor left, or else in a new one. */
export const agent: StepFunction = async (services, task, signal) => {
  const { ledger, sandboxes, repositories, config } = services;
  const [left] = ledger.runs.live(task.id);
  const survived = left?.state === 'running' && sandboxes.runtime.isRunning(left.sandboxId);
  const { run, guest } = survived ? { run: left, guest: undefined } : await startRun(services, task, signal);

  const followed = {
    ledger,
    run,
    agent: findAgent(task.agent),
    allowedCommands: repositories.get(task.repository).allowed_commands,
    budget: config.current().budgets.per_run,
    upstream: () => services.upstreamOf(task),
    signal,
  };
  for (let attempt = 1; ; attempt++) {
    try {
      await followRun({ ...followed, guest: (attempt === 1 && guest) || (await sandboxes.attach(run.sandboxId)) });
      break;
    } catch (error) {
      if (signal.aborted || error instanceof Trouble) throw error;
      if (attempt < CHANNEL_ATTEMPTS && sandboxes.runtime.isRunning(run.sandboxId)) continue;
      throw new Trouble('agent', "The agent's sandbox was lost", `${messageOf(error)}\n\nThe workspace is kept.`);
    }
  }
  if (ledger.runs.get(run.id).state === 'stopped') await dismiss(services, ledger.runs.get(run.id));
};

async function startRun(
  services: Services,
  task: TaskRow,
  signal: AbortSignal,
): Promise<{ run: RunRow; guest: Guest }> {
  const { ledger, sandboxes, repositories, tools, config } = services;
  const { store, events, runs, messages } = ledger;
  const repository = repositories.get(task.repository);
  const workflow = workflowOf(task, repository);
  const mode = workflow === task.workflow || workflow !== 'published' ? task.mode : defaultPermissionMode(workflow);
  services.upstreamOf(task);

  if (!tools.installed(task.agent)) {
    events.transcript('notice', task.id, { text: `Installing ${task.agent} into the tool store. This happens once.` });
  }
  const binary = posix.join(INSIDE.tools, await unlessAborted(tools.ensure(task.agent), signal));
  const instructions = houseRules(task, repository.check, await readInstructions(services, task));

  signal.throwIfAborted();
  const { run, token } = store.transaction(() => {
    runs.endLive(task.id, 'interrupted');
    const cutShort = task.agentSession !== null && runs.last(task.id)?.state !== 'stopped';
    messages.gather(task.id, cutShort ? INTERRUPTED : undefined);
    ledger.tasks.update(task.id);
    return runs.begin(task.id);
  });
  const guest = await sandboxes.startLasting(run.sandboxId, task.id, signal);
  try {
    await guest.startAgent(
      findAgent(task.agent).launch({
        binary,
        session: task.agentSession,
        mode,
        model: task.model,
        instructions,
        gateway: { url: `http://127.0.0.1:${MODEL_PORT}`, token },
        maxCostUsd: config.current().budgets.per_run.max_cost_usd,
        env: sandboxes.environment(repository.env),
      }),
    );
    record(services, signal, () => {
      runs.update(run.id, { state: 'running' });
      events.audit(
        'run.started',
        'supervisor',
        { run: run.id, agent: task.agent, mode, resumed: task.agentSession !== null },
        task.id,
      );
    });
    return { run, guest };
  } catch (error) {
    guest.close();
    throw error;
  }
}

/** From the target branch in the supervisor's own copy, so that an agent cannot write its next instructions. */
async function readInstructions({ repositories }: Services, task: TaskRow) {
  const files: { path: string; text: string }[] = [];
  let room = LIMITS.instructionsBytes;
  for (const path of INSTRUCTION_FILES) {
    const file =
      room > 0 ? await repositories.mirror(task.repository).readFile(filled(task.targetSha), path, room) : undefined;
    if (!file || files.some(({ text }) => text === file.text)) continue;
    room -= Buffer.byteLength(file.text);
    files.push({
      path,
      text: file.cut ? `${file.text}\n[cut at the limit of ${formatBytes(LIMITS.instructionsBytes)}]` : file.text,
    });
  }
  return files;
}

/** A courtesy only: whatever happens here, the sandbox is ended next. */
async function dismiss({ sandboxes }: Services, run: RunRow): Promise<void> {
  const timer = setTimeout(() => sandboxes.runtime.stop(run.sandboxId).catch(() => {}), FAREWELL_MS);
  const guest = await sandboxes.attach(run.sandboxId).catch(() => undefined);
  try {
    await guest?.endAgentInput();
    for await (const frames of guest?.agentOutput(run.outputCursor) ?? []) {
      if (frames.some(({ type }) => type === FRAME.exit)) break;
    }
  } catch {
    // The sandbox has gone already.
  } finally {
    clearTimeout(timer);
    guest?.close();
  }
}

/** Stops waiting, but lets the work go on for whoever needs it next. */
function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
