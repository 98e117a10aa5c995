import type { Config } from '../config/schema.ts';
import type { Ledger } from '../tasks/ledger.ts';

/** How often a queue looks whether the cap was raised. */
const RECHECK_MS = 1000;

export interface SlotsOptions {
  ledger: Ledger;
  config: { lastGood(): Config };
}

interface Wait {
  taskId: string;
  grant(): void;
}

/** The cap on concurrent runs, and the queue behind it. Each set keeps its tasks in the order that they came. */
export class Slots {
  readonly #ledger: Ledger;
  readonly #config: SlotsOptions['config'];
  readonly #holders = new Set<string>();
  /** Runs that an earlier supervisor left. Their slots are kept, since a queued task may be woken before them. */
  readonly #inherited: Set<string>;
  /** Runs that gave up their slot to wait for a human. They come before those that have not started. */
  readonly #returning = new Set<string>();
  readonly #starting = new Set<string>();
  readonly #waits = new Set<Wait>();
  readonly #timer = setInterval(() => this.#fill(), RECHECK_MS).unref();

  constructor({ ledger, config }: SlotsOptions) {
    this.#ledger = ledger;
    this.#config = config;
    this.#inherited = new Set(heirs(ledger).slice(0, config.lastGood().max_concurrent_runs));
    for (const { id } of ledger.tasks.atSteps(['agent'])) this.#show(id);
  }

  /** Resolves once the task may start a run. */
  async admit(taskId: string, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    this.reclaim(taskId);
    if (!this.holds(taskId)) this.#starting.add(taskId);
    await this.#wait(taskId, signal);
  }

  /** Takes the slot that was kept over a restart. A run for which none was kept must ask for one. */
  reclaim(taskId: string): void {
    if (this.#inherited.delete(taskId)) this.#holders.add(taskId);
  }

  release(taskId: string): void {
    for (const tasks of [this.#holders, this.#inherited, this.#returning]) tasks.delete(taskId);
    this.#fill();
  }

  /** Asks for the next free slot, for a run that has released its own. */
  askBack(taskId: string): void {
    if (this.holds(taskId) || this.#returning.has(taskId)) return;
    this.#returning.add(taskId);
    this.#fill();
  }

  /** Resolves once a run that has released its slot has one again. */
  async readmit(taskId: string, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    this.askBack(taskId);
    await this.#wait(taskId, signal);
  }

  holds(taskId: string): boolean {
    return this.#holders.has(taskId);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #wait(taskId: string, signal: AbortSignal): Promise<void> {
    this.#fill();
    return new Promise((resolve, reject) => {
      const leave = (settle: () => void) => {
        signal.removeEventListener('abort', abort);
        this.#waits.delete(wait);
        this.#starting.delete(taskId);
        settle();
        this.#show(taskId);
      };
      const abort = () => leave(() => reject(signal.reason));
      const wait = { taskId, grant: () => leave(resolve) };
      if (this.holds(taskId)) return wait.grant();
      signal.addEventListener('abort', abort);
      this.#waits.add(wait);
      this.#show(taskId);
    });
  }

  #fill(): void {
    for (const queue of [this.#returning, this.#starting]) {
      for (const taskId of queue) {
        if (!this.#hasRoom()) return;
        queue.delete(taskId);
        this.#holders.add(taskId);
        for (const wait of this.#waits) if (wait.taskId === taskId) wait.grant();
      }
    }
  }

  #hasRoom(): boolean {
    for (const taskId of this.#inherited)
      if (this.#ledger.runs.live(taskId).length === 0) this.#inherited.delete(taskId);
    return this.#holders.size + this.#inherited.size < this.#config.lastGood().max_concurrent_runs;
  }

  #show(taskId: string): void {
    const { tasks } = this.#ledger;
    const awaitingSlot = [...this.#waits].some((wait) => wait.taskId === taskId);
    try {
      if (tasks.get(taskId).awaitingSlot !== awaitingSlot) tasks.update(taskId, { awaitingSlot });
    } catch {
      // The queue and the kill switch must work on a full disk too.
    }
  }
}

/** The tasks whose live runs need a slot after a restart. Those that surely had one come first, and those that were queued last. */
function heirs({ runs, tasks, decisions }: Ledger): string[] {
  return runs
    .live()
    .flatMap(({ id, taskId }) => {
      const open = decisions.openOf(taskId);
      if (open.some(({ request }) => request?.runId === id)) return [];
      return [{ taskId, rank: tasks.get(taskId).awaitingSlot ? 2 : Math.min(open.length, 1) }];
    })
    .sort((a, b) => a.rank - b.rank)
    .map(({ taskId }) => taskId);
}
