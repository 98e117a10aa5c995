import { setImmediate as yieldToOthers } from 'node:timers/promises';
import type { Agent } from '../agents/agent.ts';
import { type Guest, sandboxGone } from '../channel/guest.ts';
import type { Judge } from '../policy/tools/judge.ts';
import { locateThrough } from '../policy/tools/locate.ts';
import type { Ledger } from '../tasks/ledger.ts';
import { raise } from '../tasks/transitions.ts';
import { Trouble } from '../tasks/trouble.ts';
import { RunOutput } from './run-output.ts';
import { type Permission, type Reading, readFrame } from './run-output-reading.ts';
import type { RunRow } from './run-records.ts';

const FRAMES_PER_COMMIT = 128;

export interface Followed {
  ledger: Ledger;
  run: RunRow;
  guest: Guest;
  agent: Agent;
  judge: Judge;
  signal: AbortSignal;
  /** Starts what else serves the run on this channel, and returns the function that stops it. */
  attend(guest: Guest, fail: Fail): () => void;
}

type Fail = (error: unknown) => void;

/**
 * Serves a live run over one channel: its output, its input and whatever `attend` adds. Returns when the run has
 * ended, and throws if the channel breaks or `attend` reports a failure. All progress is in the database, so a later call, by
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
  let stopAttending: (() => void) | undefined;
  signal.addEventListener('abort', abort);
  try {
    signal.throwIfAborted();
    stopAttending = followed.attend(guest, fail);
    deliver();
    await readOutput(followed, fail);
  } catch (error) {
    throw failure ?? error;
  } finally {
    signal.removeEventListener('abort', abort);
    stopListening();
    stopAttending?.();
    guest.close();
  }
}

/** Frames are acknowledged only after they are committed, so none is lost or taken twice. */
async function readOutput({ ledger, run, guest, agent, judge, signal }: Followed, fail: Fail): Promise<void> {
  const output = new RunOutput(ledger, agent, run);
  const reader = {
    agent,
    redactor: ledger.redactor,
    judge: ({ tool, request }: Permission) =>
      judge.judge(run.taskId, tool, agent.effectOf(tool, request.input), locateThrough(guest)),
  };
  let cursor = ledger.runs.get(run.id).outputCursor;
  for await (const batch of guest.agentOutput(cursor)) {
    for (let start = 0; start < batch.length; start += FRAMES_PER_COMMIT) {
      const frames: Reading[] = [];
      for (const frame of batch.slice(start, start + FRAMES_PER_COMMIT)) {
        const reading = await readFrame(frame, reader);
        frames.push(reading);
        // Judging takes time, which a flood of requests must not take from everything else.
        if (Array.isArray(reading.events) && reading.events.some(({ type }) => type === 'permission'))
          await yieldToOthers();
        signal.throwIfAborted();
      }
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
    for (const [index, line] of agent.greeting.entries()) {
      const id = `greeting-${index}`;
      if (!sent.has(id)) await guest.sendToAgent(id, line);
      sent.add(id);
    }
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
