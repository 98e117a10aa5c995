import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Agent } from '../agents/agent.ts';
import { type Guest, sandboxGone } from '../channel/guest.ts';
import { createGateway, type Upstream } from '../gateway/gateway.ts';
import type { Ledger } from '../tasks/ledger.ts';
import { raise } from '../tasks/transitions.ts';
import { Trouble } from '../tasks/trouble.ts';
import { overBudget, type RunBudget } from './budget.ts';
import { RunOutput } from './run-output.ts';
import type { RunRow } from './run-records.ts';

const CLOCK_TICK_MS = 2000;
const FRAMES_PER_COMMIT = 128;

export interface Followed {
  ledger: Ledger;
  run: RunRow;
  guest: Guest;
  agent: Agent;
  allowedCommands: string[];
  budget: RunBudget;
  upstream(): Upstream;
  signal: AbortSignal;
}

type Fail = (error: unknown) => void;

/**
 * Serves a live run over one channel: its output, its input, its model requests and its clock. Returns when the run has
 * ended, and throws if the channel breaks or a budget is used up. All progress is in the database, so a later call, by
 * this supervisor or the next, carries on where this one stopped.
 */
export async function followRun(followed: Followed): Promise<void> {
  const { ledger, run, guest, signal } = followed;
  let failure: unknown;
  const fail: Fail = (error) => {
    failure ??= error;
    guest.close();
  };
  const abort = () => fail(signal.reason);
  const deliver = deliverer(followed, fail);
  const stopListening = ledger.tasks.onChange((taskId) => taskId === run.taskId && deliver());
  const clock = startClock(followed, fail);
  signal.addEventListener('abort', abort);
  try {
    signal.throwIfAborted();
    guest.acceptConnections(gatewayFor(followed, fail)).catch(fail);
    deliver();
    await readOutput(followed, fail);
  } catch (error) {
    throw failure ?? error;
  } finally {
    signal.removeEventListener('abort', abort);
    stopListening();
    clearInterval(clock);
    guest.close();
  }
}

/** Frames are acknowledged only after they are committed, so none is lost or taken twice. */
async function readOutput({ ledger, run, guest, agent, allowedCommands, signal }: Followed, fail: Fail): Promise<void> {
  const output = new RunOutput(ledger, agent, run, allowedCommands);
  let cursor = ledger.runs.get(run.id).outputCursor;
  for await (const batch of guest.agentOutput(cursor)) {
    for (let start = 0; start < batch.length; start += FRAMES_PER_COMMIT) {
      signal.throwIfAborted();
      const frames = batch.slice(start, start + FRAMES_PER_COMMIT);
      const outcome = ledger.store.transaction(() => {
        const taken = output.take(frames);
        if (taken instanceof Trouble) raise(ledger, run.taskId, taken, 0);
        return taken;
      });
      if (outcome) return;
      cursor += frames.length;
      await yieldToOthers();
    }
    await guest.acknowledge(cursor).catch(fail);
  }
  throw sandboxGone();
}

/** Returns the function that sends whatever is stored for the agent and not yet sent on this channel. */
function deliverer({ ledger: { runs, messages }, run, guest, agent }: Followed, fail: Fail): () => void {
  const sent = new Set<string>();
  let queue = Promise.resolve();
  let queued = false;
  const flush = async () => {
    queued = false;
    // Messages go first, so that a note given with an answer reaches the model together with the tool's result.
    for (const { id, text } of messages.waiting(run.taskId)) {
      if (!sent.has(id)) await guest.sendToAgent(id, agent.encodeMessage(id, text));
      sent.add(id);
    }
    for (const { id, line } of runs.replies(run.id)) {
      await guest.sendToAgent(`reply-${id}`, line);
      runs.dropReply(id);
    }
  };
  return () => {
    if (!queued) queue = queue.then(flush).catch(fail);
    queued = true;
  };
}

function gatewayFor({ ledger: { runs, redactor }, run: { id }, budget, upstream }: Followed, fail: Fail) {
  const withinBudget = () => {
    const trouble = overBudget(runs.get(id), budget);
    if (trouble) fail(trouble);
    return !trouble;
  };
  const spent = (tokens: number) => runs.update(id, { tokens: runs.get(id).tokens + tokens });
  return createGateway({ tokenHash: () => runs.get(id).tokenHash, upstream, withinBudget, spent }, redactor);
}

/** Counts the run's time, except while it waits for a human. */
function startClock({ ledger: { runs, decisions }, run: { id, taskId }, budget }: Followed, fail: Fail) {
  let last = performance.now();
  return setInterval(() => {
    const elapsed = Math.round(performance.now() - last);
    last += elapsed;
    try {
      if (decisions.openOf(taskId).length > 0) return;
      runs.update(id, { activeMs: runs.get(id).activeMs + elapsed });
      const trouble = overBudget(runs.get(id), budget);
      if (trouble) fail(trouble);
    } catch (error) {
      fail(error);
    }
  }, CLOCK_TICK_MS);
}
