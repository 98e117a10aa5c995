import type { DecisionRow } from '../decisions/decision-records.ts';
import type { RunRow } from '../runs/run-records.ts';
import type { Ledger } from '../tasks/ledger.ts';
import type { Slots } from './slots.ts';

export interface RunClockOptions {
  ledger: Ledger;
  slots: Slots;
  run: Pick<RunRow, 'id' | 'taskId'>;
  clock(): number;
}

/**
 * Knows whether a run works or waits. It counts the time at work, and gives the run's slot away while the run waits for a
 * human. It waits for what its own agent asked, and for a host only while a connection is held: an agent can give up on
 * a host and work on.
 */
export class RunClock {
  readonly #options: RunClockOptions;
  /** One entry for each connection that is held. */
  readonly #held = new Set<{ decision: string }>();
  #inFlight = 0;
  #awaitingSlot = 0;
  #working = false;
  #readAt: number;
  #uncountedMs = 0;
  #stopped = false;

  constructor(options: RunClockOptions) {
    this.#options = options;
    this.#readAt = options.clock();
  }

  /** Call it whenever the task's Decisions or the held connections may have changed, and on a timer. */
  update(): void {
    if (this.#stopped) return;
    const { slots, run } = this.#options;
    const awaitsHuman = this.#awaitsHuman();
    this.#advance();
    this.#working = !awaitsHuman && this.#awaitingSlot === 0;
    if (awaitsHuman) slots.release(run.taskId);
    else slots.askBack(run.taskId);
  }

  /** A connection is held for this Decision, until the returned function is called. */
  hold({ id }: Pick<DecisionRow, 'id'>): () => void {
    const connection = { decision: id };
    this.#held.add(connection);
    return () => void this.#held.delete(connection);
  }

  /** The whole milliseconds at work since the last call. */
  take(): number {
    this.#advance();
    const whole = Math.floor(this.#uncountedMs);
    this.#uncountedMs -= whole;
    return whole;
  }

  /** Does `work` as soon as the run has a slot, which it keeps meanwhile, whatever is open. */
  async during(signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    const { slots, run } = this.#options;
    signal.throwIfAborted();
    this.#inFlight++;
    try {
      this.update();
      if (!slots.holds(run.taskId)) await this.#awaitSlot(signal);
      await work();
    } finally {
      this.#inFlight--;
      this.update();
    }
  }

  /** From here on the slot is left alone, since it may be the next run's. */
  stop(): void {
    this.#advance();
    this.#working = false;
    this.#stopped = true;
  }

  async #awaitSlot(signal: AbortSignal): Promise<void> {
    this.#awaitingSlot++;
    try {
      this.update();
      await this.#options.slots.readmit(this.#options.run.taskId, signal);
    } finally {
      this.#awaitingSlot--;
      this.update();
    }
  }

  #awaitsHuman(): boolean {
    if (this.#inFlight > 0) return false;
    const { ledger, run } = this.#options;
    const held = new Set([...this.#held].map(({ decision }) => decision));
    return ledger.decisions.openOf(run.taskId).some(({ id, request }) => request?.runId === run.id || held.has(id));
  }

  #advance(): void {
    const now = this.#options.clock();
    if (this.#working) this.#uncountedMs += now - this.#readAt;
    this.#readAt = now;
  }
}
