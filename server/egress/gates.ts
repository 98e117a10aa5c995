import { messageOf } from '../../lib/errors.ts';
import type { Ledger } from '../tasks/ledger.ts';
import { AgentNotes } from './agent-notes.ts';
import { type HostDecisions, hostOf } from './host-decisions.ts';
import type { HostRecords } from './host-records.ts';
import { Memos } from './memos.ts';
import { Permits } from './permits.ts';
import type { RequestLog } from './request-log.ts';
import { type EgressUser, SandboxGate } from './sandbox-gate.ts';

/** How soon an entry that is taken out of the config closes its tunnels. */
const REVIEW_MS = 1000;

export interface GatesParts {
  ledger: Ledger;
  records: HostRecords;
  questions: HostDecisions;
  requests: RequestLog;
  /** The config's entries. Throws while the config is broken. */
  configured(): string[];
  log(message: string): void;
}

/** The gates of all live sandboxes, kept in step with the answers and the config. */
export class Gates {
  readonly notes: AgentNotes;
  readonly #parts: GatesParts;
  readonly #open = new Set<SandboxGate>();
  /** By sandbox, for those of runs, which outlive their channel and the supervisor. */
  readonly #startedWith: Memos<string[]>;
  readonly #stops: (() => void)[];

  constructor(parts: GatesParts) {
    const { ledger, records, questions } = parts;
    this.#parts = parts;
    this.#startedWith = new Memos(ledger.store, 'egress_started_with');
    this.notes = new AgentNotes(ledger, records, (task, host) =>
      this.all().some((gate) => gate.user.task === task && gate.holds(host)),
    );
    const timer = setInterval(() => this.#reviewEach(), REVIEW_MS).unref();
    this.#stops = [
      () => clearInterval(timer),
      ledger.decisions.onClosed((row) => {
        if (!hostOf(row)) return;
        for (const gate of this.#open) gate.hear(row);
        this.review();
      }),
      ledger.tasks.onChange((task) => this.#attempt(() => this.notes.deliver(task))),
    ];
    // The sandbox of a `whr exec` ends with the supervisor.
    questions.supersede(questions.openOf(null));
    this.review();
  }

  all(): SandboxGate[] {
    return [...this.#open];
  }

  open(user: EgressUser): SandboxGate {
    const { records } = this.#parts;
    const configured = () => this.configured();
    const permits = new Permits({ scope: user, records, configured, startedWith: this.#entriesAtStart(user.sandbox) });
    const gate = new SandboxGate({ ...this.#parts, user, permits, notes: this.notes });
    this.#open.add(gate);
    return gate;
  }

  shut(gate: SandboxGate): void {
    if (this.#open.delete(gate)) this.#attempt(() => gate.close());
  }

  /** Brings about all that follows from a change to the answers, once that change is durable. */
  review(): void {
    this.#parts.ledger.store.afterCommit(() => {
      // The notes come first, because they depend on which connections are still held.
      this.#attempt(() => this.notes.deliverAll());
      this.#attempt(() => this.#parts.questions.supersedeMoot());
      this.#reviewEach();
    });
  }

  close(): void {
    for (const stop of this.#stops) stop();
    for (const gate of this.#open) this.shut(gate);
  }

  #reviewEach(): void {
    for (const gate of this.#open) this.#attempt(() => gate.review());
  }

  #entriesAtStart(sandbox: string): string[] {
    const stored = this.#startedWith.get(sandbox);
    if (stored) return stored;
    const entries = this.configured();
    const ofRuns = this.#parts.ledger.runs.live().map(({ sandboxId }) => sandboxId);
    for (const id of this.#startedWith.keys()) if (!ofRuns.includes(id)) this.#startedWith.delete(id);
    if (ofRuns.includes(sandbox)) this.#startedWith.set(sandbox, entries);
    return entries;
  }

  /** A broken config allows nothing: its last good version may hold an entry that the user has just withdrawn. */
  configured(): string[] {
    try {
      return this.#parts.configured();
    } catch {
      return [];
    }
  }

  /** The answer that set this work off stands, whatever becomes of the work. */
  #attempt(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.#parts.log(`An answer about a host could not be passed on yet: ${messageOf(error)}`);
    }
  }
}
