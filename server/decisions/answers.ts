import type { Answer, Decision, DecisionSubject } from '../../lib/api/objects.ts';
import type { AnswerInput } from '../../lib/api/routes.ts';
import { receipts } from '../store/schema.ts';
import type { Ledger } from '../tasks/ledger.ts';
import { pause } from '../tasks/transitions.ts';
import { type Answerer, checkAnswer } from './check-answer.ts';
import type { DecisionRow } from './decision-records.ts';
import { carryOn } from './task-effects.ts';

/** What else follows from an answer of this kind, such as a stored rule. It runs in the answer's transaction. */
export type Effects = Partial<Record<DecisionSubject['kind'], (row: DecisionRow, answer: Answer) => void>>;

/** Takes answers to Decisions. An answer and all that follows from it commit together, so the first one wins. */
export class Answers {
  readonly #ledger: Ledger;
  readonly #effects: Effects;

  constructor(ledger: Ledger, effects: Effects = {}) {
    this.#ledger = ledger;
    this.#effects = effects;
  }

  get(id: string): Decision {
    const { decisions } = this.#ledger;
    return decisions.toDecision(decisions.get(id));
  }

  answer(id: string, input: AnswerInput, by: Answerer): Decision {
    this.expireOverdue();
    return this.#ledger.store.transaction(() => this.#take(id, input, by));
  }

  /** All of them or none. */
  answerAll(answers: { id: string; input: AnswerInput }[], by: Answerer): Decision[] {
    this.expireOverdue();
    return this.#ledger.store.transaction(() => answers.map(({ id, input }) => this.#take(id, input, by)));
  }

  /** Nothing is ever granted by waiting: the task is paused, which ends the process that asked. */
  expireOverdue(): void {
    const { store, decisions, tasks, runs } = this.#ledger;
    for (const { id, taskId } of decisions.overdue()) {
      store.transaction(() => {
        const row = decisions.get(id);
        if (row.status !== 'open') return;
        decisions.markUnanswered(row, 'expired');
        if (!taskId) return;
        // A host that was given up on holds nothing back, so a review or a finished round stays as it is.
        const isWaitedFor = row.holdsTask || runs.live(taskId).length > 0;
        if (isWaitedFor && !tasks.get(taskId).paused) pause(this.#ledger, taskId, 'supervisor');
        else tasks.update(taskId);
      });
    }
  }

  #take(id: string, input: AnswerInput, by: Answerer): Decision {
    const { store, redactor, decisions } = this.#ledger;
    const row = decisions.get(id);
    const answer = redactor.value(checkAnswer(row, input, by));
    decisions.markAnswered(row, answer, by.receipt);
    if (by.receipt) store.db.insert(receipts).values({ decisionId: row.id, receipt: by.receipt }).run();
    this.#effects[row.subject.kind]?.(row, answer);
    if (row.taskId) carryOn(this.#ledger, row.taskId, row, answer);
    return this.get(row.id);
  }
}
