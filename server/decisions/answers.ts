import type { Answer, Decision } from '../../lib/api/objects.ts';
import type { AnswerInput } from '../../lib/api/routes.ts';
import type { AgentAnswer } from '../agents/agent.ts';
import { findAgent } from '../agents/agents.ts';
import { receipts } from '../store/schema.ts';
import { denied, rejected, sessionLost, troubleToMend } from '../tasks/briefings.ts';
import type { Ledger } from '../tasks/ledger.ts';
import { advance, end, pause } from '../tasks/transitions.ts';
import { type Answerer, checkAnswer } from './check-answer.ts';
import type { DecisionRow } from './decision-records.ts';

/** Takes answers to Decisions. An answer and all that follows from it commit together, so the first one wins. */
export class Answers {
  readonly #ledger: Ledger;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  get(id: string): Decision {
    const { decisions } = this.#ledger;
    return decisions.toDecision(decisions.get(id));
  }

  answer(id: string, input: AnswerInput, by: Answerer): Decision {
    const { store, redactor, decisions } = this.#ledger;
    this.expireOverdue();
    return store.transaction(() => {
      const row = decisions.get(id);
      const answer = redactor.value(checkAnswer(row, input, by));
      decisions.markAnswered(row, answer, by.receipt);
      if (by.receipt) store.db.insert(receipts).values({ decisionId: row.id, receipt: by.receipt }).run();
      if (row.subject.kind === 'review') this.#afterReview(row, answer);
      else if (row.subject.kind === 'trouble') this.#afterTrouble(row, row.subject.detail, answer);
      else this.#afterRequest(row, answer);
      return this.get(row.id);
    });
  }

  /** Nothing is ever granted by waiting: the task is paused, which ends the process that asked. */
  expireOverdue(): void {
    const { store, decisions, tasks } = this.#ledger;
    for (const { id } of decisions.overdue()) {
      store.transaction(() => {
        const row = decisions.get(id);
        if (row.status !== 'open') return;
        decisions.markUnanswered(row, 'expired');
        if (!tasks.get(row.taskId).paused) pause(this.#ledger, row.taskId, 'supervisor');
      });
    }
  }

  #afterRequest({ taskId, request }: DecisionRow, { option, text, answers, by }: Answer): void {
    const { tasks, runs, messages } = this.#ledger;
    if (!request) throw new Error('The Decision has lost the request behind it.');
    const verdict: AgentAnswer =
      option === 'reject' ? { allow: false, reason: denied(text) } : { allow: true, answers: answers ?? undefined };
    runs.addReply(request.runId, findAgent(tasks.get(taskId).agent).encodeAnswer(request, verdict));
    if (verdict.allow && text) messages.add(taskId, text, by);
    tasks.update(taskId);
  }

  #afterReview({ taskId }: DecisionRow, { option, text, by }: Answer): void {
    const { tasks, messages } = this.#ledger;
    if (text) messages.add(taskId, option === 'approve' ? text : rejected(text), by, text);
    if (option === 'approve') tasks.update(taskId, { step: 'push', fixRounds: 0 });
    else advance(this.#ledger, taskId, 'idle', { fixRounds: 0 });
  }

  #afterTrouble({ taskId, title }: DecisionRow, detail: string, { option, text, by }: Answer): void {
    const { tasks, messages } = this.#ledger;
    if (option === 'cancel') return void end(this.#ledger, taskId, 'cancelled', by);
    if (option === 'rework') {
      messages.add(taskId, troubleToMend(title, detail, text), by, text ?? `Mend this: ${title}.`);
      return void tasks.update(taskId, { step: 'agent', paused: false, fixRounds: 0 });
    }
    if (text) messages.add(taskId, text, by);
    if (option === 'restart') messages.gather(taskId, sessionLost(tasks.update(taskId, { agentSession: null }).prompt));
    if (option === 'review') advance(this.#ledger, taskId, 'review', { paused: false });
    else tasks.update(taskId, { paused: false });
  }
}
