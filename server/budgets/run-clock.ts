import type { Ledger } from '../tasks/ledger.ts';
import type { Slots } from './slots.ts';

/** For how long after a model request a run counts as working, although an older Decision is still open. */
const JUST_MADE_MS = 30_000;

export interface RunClockOptions {
  ledger: Ledger;
  slots: Slots;
  taskId: string;
  clock(): number;
}

/**
 * Knows whether a run works or waits. It counts the time at work, and gives the run's slot away while the run waits for a
 * human. An open Decision alone does not tell, since an agent can give up on a host and work on.
 */
export class RunClock {
  readonly #options: RunClockOptions;
  #inFlight = 0;
  #awaitingSlot = 0;
  #lastRequest = { endedAt: -Infinity, outlived: new Set<string>() };
  #working = false;
  #readAt: number;
  #uncountedMs = 0;
  #stopped = false;

  constructor(options: RunClockOptions) {
    this.#options = options;
    this.#readAt = options.clock();
  }

  get working(): boolean {
    return this.#working;
  }

  /** Since the last model request ended. */
  get quietMs(): number {
    return this.#options.clock() - this.#lastRequest.endedAt;
  }

  /** Call it whenever the task's Decisions may have changed, and on a timer. */
  update(): void {
    if (this.#stopped) return;
    const { slots, taskId } = this.#options;
    const awaitsHuman = this.#awaitsHuman();
    this.#advance();
    this.#working = !awaitsHuman && this.#awaitingSlot === 0;
    if (awaitsHuman) slots.release(taskId);
    else slots.askBack(taskId);
  }

  /** The whole milliseconds at work since the last call. */
  take(): number {
    this.#advance();
    const whole = Math.floor(this.#uncountedMs);
    this.#uncountedMs -= whole;
    return whole;
  }

  /** Makes a model request, as soon as the run has a slot. */
  async during(signal: AbortSignal, request: () => Promise<void>): Promise<void> {
    const { slots, taskId } = this.#options;
    this.#lastRequest.outlived = new Set(this.#openDecisions());
    this.#inFlight++;
    try {
      this.update();
      if (!slots.holds(taskId)) await this.#awaitSlot(signal);
      await request();
    } finally {
      this.#inFlight--;
      this.#lastRequest.endedAt = this.#options.clock();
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
      await this.#options.slots.readmit(this.#options.taskId, signal);
    } finally {
      this.#awaitingSlot--;
      this.update();
    }
  }

  #awaitsHuman(): boolean {
    if (this.#inFlight > 0) return false;
    const justMade = this.quietMs < JUST_MADE_MS;
    return this.#openDecisions().some((id) => !(justMade && this.#lastRequest.outlived.has(id)));
  }

  #openDecisions(): string[] {
    return this.#options.ledger.decisions.openOf(this.#options.taskId).map(({ id }) => id);
  }

  #advance(): void {
    const now = this.#options.clock();
    if (this.#working) this.#uncountedMs += now - this.#readAt;
    this.#readAt = now;
  }
}
