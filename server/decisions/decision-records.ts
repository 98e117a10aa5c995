import { and, asc, desc, eq, lte, type SQL, sql } from 'drizzle-orm';
import type { Answer, Decision, DecisionOption, DecisionSubject } from '../../lib/api/objects.ts';
import type { AuditData, EventLog } from '../events/event-log.ts';
import { canonicalJson, sha256 } from '../secrets/hashing.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { Store } from '../store/database.ts';
import { newId, now, onlyMatch, startsWith } from '../store/ids.ts';
import { type AgentRequest, decisions } from '../store/schema.ts';
import type { TaskRecords } from '../tasks/task-records.ts';
import { firstLine } from '../tasks/title.ts';

export type DecisionRow = typeof decisions.$inferSelect;

export interface NewDecision {
  title: string;
  subject: DecisionSubject;
  options: DecisionOption[];
  request?: AgentRequest;
}

export interface DecisionRecordsOptions {
  store: Store;
  events: EventLog;
  redactor: Redactor;
  tasks: TaskRecords;
  timeoutHours(): number;
}

const TITLE_CHARACTERS = 160;
const isOpen = eq(decisions.status, 'open');
const inOrder = sql`rowid`;

/** The table of Decisions. What an answer brings about is in `Answers`. */
export class DecisionRecords {
  readonly #options: DecisionRecordsOptions;

  constructor(options: DecisionRecordsOptions) {
    this.#options = options;
  }

  open(taskId: string, given: NewDecision): void {
    const { store, events, redactor, tasks, timeoutHours } = this.#options;
    const { subject, options, request = null, title } = redactor.value(given);
    const expiresAt =
      subject.kind === 'review' ? null : new Date(Date.now() + timeoutHours() * 3_600_000).toISOString();
    const row = { id: newId(), taskId, title: firstLine(title, TITLE_CHARACTERS), subject, options, request };
    store.transaction(() => {
      store.db
        .insert(decisions)
        .values({ ...row, status: 'open', createdAt: now(), expiresAt })
        .run();
      events.audit('decision.opened', request ? 'agent' : 'supervisor', this.#auditData(row), taskId);
      tasks.update(taskId);
    });
  }

  /** By id or by a unique prefix of it. */
  get(id: string): DecisionRow {
    return onlyMatch(this.#select(startsWith(decisions.id, id)).limit(2).all(), 'Decision', id, 'whr inbox');
  }

  /** Oldest first. */
  openOf(taskId: string): DecisionRow[] {
    return this.#select(and(isOpen, eq(decisions.taskId, taskId)))
      .orderBy(asc(inOrder))
      .all();
  }

  list(all: boolean, limit: number): DecisionRow[] {
    if (all) return this.#select().orderBy(desc(inOrder)).limit(limit).all().reverse();
    return this.#select(isOpen).orderBy(asc(inOrder)).limit(limit).all();
  }

  countOpen(): number {
    return (
      this.#options.store.db.select({ count: sql<number>`count(*)` }).from(decisions).where(isOpen).get()?.count ?? 0
    );
  }

  overdue(): DecisionRow[] {
    return this.#select(and(isOpen, lte(decisions.expiresAt, now()))).all();
  }

  markAnswered(row: DecisionRow, answer: Answer, receipt: string | undefined): void {
    const { option, via, by, text, answers } = answer;
    const said = text === null && answers === null ? null : `sha256:${sha256(canonicalJson({ text, answers }))}`;
    const data = { ...this.#auditData(row), option, via, said, receipt: receipt ? `sha256:${sha256(receipt)}` : null };
    this.#options.events.audit('decision.answered', by, data, row.taskId);
    this.#close(row, { status: 'answered', answer });
  }

  markUnanswered(row: DecisionRow, status: 'expired' | 'superseded'): void {
    this.#options.events.audit('decision.closed', 'supervisor', { decision: row.id, status }, row.taskId);
    this.#close(row, { status });
  }

  supersede(taskId: string, chosen: (row: DecisionRow) => boolean = () => true): void {
    for (const row of this.openOf(taskId).filter(chosen)) this.markUnanswered(row, 'superseded');
  }

  toDecision(row: DecisionRow): Decision {
    const task = this.#options.tasks.get(row.taskId);
    return {
      id: row.id,
      ...row.subject,
      task: task.id,
      task_title: task.title,
      repository: task.repository,
      scripted: task.scripted,
      status: row.status,
      title: row.title,
      options: row.options,
      answer: row.answer,
      created_at: row.createdAt,
      expires_at: row.expiresAt,
      closed_at: row.closedAt,
    };
  }

  #select(where?: SQL) {
    return this.#options.store.db.select().from(decisions).where(where);
  }

  /** The caller updates the task in the same transaction, once it knows the task's next step. */
  #close({ id }: DecisionRow, changes: Partial<DecisionRow>): void {
    const { db } = this.#options.store;
    db.update(decisions)
      .set({ ...changes, request: null, closedAt: now() })
      .where(eq(decisions.id, id))
      .run();
  }

  #auditData({ id, taskId, subject }: Pick<DecisionRow, 'id' | 'taskId' | 'subject'>): AuditData {
    const data = { decision: id, kind: subject.kind, subject: `sha256:${sha256(canonicalJson(subject))}` };
    if (subject.kind !== 'review') return data;
    return {
      ...data,
      repository: this.#options.tasks.get(taskId).repository,
      branch: subject.branch,
      sha: subject.sha,
    };
  }
}
