import { messageOf } from '../../lib/errors.ts';
import { FRAME, type Frame } from '../../lib/frames.ts';
import { formatBytes, LIMITS } from '../../lib/limits.ts';
import { NotJsonError, parseUntrustedJson } from '../../lib/untrusted-json.ts';
import type { Agent, AgentAnswer, AgentEvent, AgentFailure, AgentRequest } from '../agents/agent.ts';
import { parseExit } from '../channel/guest.ts';
import type { NewDecision } from '../decisions/decision-records.ts';
import { cutToLimit } from '../events/event-log.ts';
import { sessionLost } from '../tasks/briefings.ts';
import type { Ledger } from '../tasks/ledger.ts';
import { firstLine } from '../tasks/title.ts';
import { Trouble } from '../tasks/trouble.ts';
import type { RunRow } from './run-records.ts';

/** The run ended in an orderly way, or with trouble, or it goes on. */
export type Outcome = 'ended' | Trouble | undefined;

const SUMMARY_CHARACTERS = 300;
/** What a frame counts for at least, so that a flood of tiny ones also meets the transcript's limit. */
const MIN_FRAME_BYTES = 512;

const FAILURES: Record<AgentFailure, (text: string) => Trouble> = {
  key_refused: (text) =>
    new Trouble(
      'model',
      'The provider refused the model key',
      `${text}\n\nRun \`whr key set anthropic\`, then resume.`,
    ),
  model: (text) => new Trouble('model', 'A model request failed', text),
  budget: (text) =>
    new Trouble('budget', 'The run used up its cost budget', `${text}\n\nThe limit is budgets.per_run.max_cost_usd.`),
  session_lost: (text) =>
    new Trouble(
      'agent',
      "The agent's conversation is lost",
      `${text}\n\nResuming starts a new one in the same workspace.`,
    ),
  other: (text) => new Trouble('agent', 'The agent stopped with an error', text),
};

/** Turns one run's output into events, Decisions and replies. Frames commit together with the cursor that counts them. */
export class RunOutput {
  readonly #ledger: Ledger;
  readonly #agent: Agent;
  readonly #run: Pick<RunRow, 'id' | 'taskId'>;
  readonly #allowedCommands: string[];

  constructor(ledger: Ledger, agent: Agent, run: RunRow, allowedCommands: string[]) {
    this.#ledger = ledger;
    this.#agent = agent;
    this.#run = run;
    this.#allowedCommands = allowedCommands;
  }

  /** Call it inside a transaction, which must also act on the outcome. */
  take(frames: Frame[]): Outcome {
    const { runs } = this.#ledger;
    let { outputCursor, outputBytes } = runs.get(this.#run.id);
    let outcome: Outcome;
    for (const frame of frames) {
      outputCursor++;
      outputBytes += Math.max(frame.payload.length, MIN_FRAME_BYTES);
      outcome =
        outputBytes > LIMITS.transcriptBytesPerRun
          ? tooMuch('output', LIMITS.transcriptBytesPerRun)
          : this.#takeFrame(frame);
      if (outcome) break;
    }
    runs.update(this.#run.id, { outputCursor, outputBytes });
    return outcome;
  }

  #takeFrame({ type, payload }: Frame): Outcome {
    if (type === FRAME.longLine) return tooMuch('message', LIMITS.agentLineBytes);
    if (type === FRAME.exit) {
      const { code, stderr } = parseExit(payload);
      return new Trouble(
        'agent',
        'The agent crashed',
        `It exited with code ${code} before its turn ended.\n${stderr}`.trim(),
      );
    }
    let message: unknown;
    try {
      message = parseUntrustedJson(payload, { maxBytes: LIMITS.agentLineBytes });
    } catch (error) {
      // JSON that is refused may be a request, on which the agent would wait for ever.
      if (!(error instanceof NotJsonError))
        return new Trouble('agent', 'The agent sent a refused message', messageOf(error));
      return payload.length === 0 ? undefined : this.#apply({ type: 'notice', text: `The agent printed: ${payload}` });
    }
    for (const event of this.#agent.decode(this.#ledger.redactor.value(message))) {
      const outcome = this.#apply(event);
      if (outcome) return outcome;
    }
    return undefined;
  }

  #apply(event: AgentEvent): Outcome {
    const { events, tasks, runs, decisions, messages } = this.#ledger;
    const { id: runId, taskId } = this.#run;
    switch (event.type) {
      case 'session':
        return void tasks.update(taskId, { agentSession: event.id });
      case 'message_taken':
        return void messages.markTaken(taskId, event.id);
      case 'text':
        return void events.transcript('agent.text', taskId, { text: event.text }, 'agent');
      case 'notice':
        return void events.transcript('notice', taskId, { text: event.text }, 'agent');
      case 'tool_call': {
        const { call, tool, summary, input } = event;
        const data = {
          call,
          tool,
          summary: firstLine(summary, SUMMARY_CHARACTERS),
          input: JSON.stringify(input, null, 2),
        };
        return void events.transcript('agent.tool_call', taskId, data, 'agent');
      }
      case 'tool_result':
        return void events.transcript(
          'agent.tool_result',
          taskId,
          { call: event.call, text: event.text, failed: event.failed },
          'agent',
        );
      case 'permission':
        return void this.#askPermission(event);
      case 'question':
        return void this.#ask(event.request, {
          title: event.questions[0]?.question ?? '',
          subject: { kind: 'question', questions: event.questions },
          options: [{ id: 'reject', label: 'Decline to answer' }],
        });
      case 'request_withdrawn':
        decisions.supersede(taskId, ({ request }) => request?.runId === runId && request.id === event.id);
        return void tasks.update(taskId);
      case 'reply':
        return void this.#reply(event.line);
      case 'cost':
        return void runs.update(runId, { costUsd: (runs.get(runId).costUsd ?? 0) + event.usd });
      case 'turn_ended':
        return this.#endTurn(event.text);
      case 'failed':
        return event.failure === 'session_lost' ? this.#loseSession(event.text) : FAILURES[event.failure](event.text);
    }
  }

  #askPermission({ request, tool, summary, command }: Extract<AgentEvent, { type: 'permission' }>): void {
    if (command !== undefined && this.#allowedCommands.includes(command)) {
      this.#ledger.events.audit('tool.allowed', 'supervisor', { tool, rule: command }, this.#run.taskId);
      this.#answer(request, { allow: true });
      return;
    }
    this.#ask(request, {
      title: summary ? `${tool}: ${summary}` : tool,
      subject: { kind: 'tool', tool, input: request.input },
      options: [
        { id: 'approve', label: 'Allow' },
        { id: 'reject', label: 'Deny' },
      ],
    });
  }

  #ask(request: AgentRequest, decision: NewDecision): void {
    const { decisions } = this.#ledger;
    const { id: runId, taskId } = this.#run;
    const open = decisions.openOf(taskId);
    if (open.some((earlier) => earlier.request?.id === request.id)) return;
    const reason = whyNotAsked(request, open.length);
    if (reason) this.#answer(request, { allow: false, reason });
    else decisions.open(taskId, { ...decision, request: { ...request, runId } });
  }

  #answer(request: AgentRequest, answer: AgentAnswer): void {
    this.#reply(this.#agent.encodeAnswer(request, answer));
  }

  #reply(line: string): void {
    this.#ledger.runs.addReply(this.#run.id, line);
    this.#ledger.tasks.update(this.#run.taskId);
  }

  /** A message that came too late for this turn opens the next one in the same process. */
  #endTurn(text: string): Outcome {
    const { tasks, runs, messages } = this.#ledger;
    const { taskId } = this.#run;
    messages.dropTaken(taskId);
    tasks.update(taskId, { summary: cutToLimit(text) });
    if (messages.waiting(taskId).length > 0) return undefined;
    runs.endLive(taskId, 'stopped');
    tasks.update(taskId, { step: 'collect', signingTime: Math.floor(Date.now() / 1000) });
    return 'ended';
  }

  #loseSession(text: string): Outcome {
    const { tasks, runs, messages } = this.#ledger;
    const { taskId } = this.#run;
    const { agentSession, summary, prompt } = tasks.get(taskId);
    tasks.update(taskId, { agentSession: null });
    // Stopped before it saved its first turn, the agent has lost nothing: its messages are all still here.
    if (agentSession !== null && summary === null) {
      runs.endLive(taskId, 'interrupted');
      tasks.update(taskId);
      return 'ended';
    }
    messages.gather(taskId, sessionLost(prompt));
    return FAILURES.session_lost(text);
  }
}

function tooMuch(what: 'output' | 'message', limit: number): Trouble {
  const detail = `${what === 'output' ? "One run's output" : 'One message'} may be up to ${formatBytes(limit)}.`;
  return new Trouble('agent', `The agent's ${what} is too large`, detail);
}

function whyNotAsked({ input }: AgentRequest, open: number): string | undefined {
  if (open >= LIMITS.openDecisionsPerTask) return 'Too many requests wait for the developer. Ask again later.';
  if (Buffer.byteLength(JSON.stringify(input)) <= LIMITS.toolInputBytes) return undefined;
  return `A request over ${formatBytes(LIMITS.toolInputBytes)} cannot be shown to the developer. Split it.`;
}
