/** Lets callers go in order: a burst at once, then a steady rate, and never two in one turn of the event loop. */
export class Pace {
  readonly #perMs: number;
  readonly #burst: number;
  readonly #waiting = new Set<() => void>();
  #allowance: number;
  #countedAt = performance.now();
  #isScheduled = false;

  constructor(perSecond: number, burst: number) {
    this.#perMs = perSecond / 1000;
    this.#burst = burst;
    this.#allowance = burst;
  }

  /** Returns the function that gives up the place in the queue. */
  enqueue(go: () => void): () => void {
    this.#waiting.add(go);
    this.#schedule();
    return () => this.#waiting.delete(go);
  }

  #schedule(): void {
    if (this.#isScheduled || this.#waiting.size === 0) return;
    this.#isScheduled = true;
    const now = performance.now();
    this.#allowance = Math.min(this.#burst, this.#allowance + (now - this.#countedAt) * this.#perMs) - 1;
    this.#countedAt = now;
    if (this.#allowance >= 0) setImmediate(() => this.#release());
    else setTimeout(() => this.#release(), -this.#allowance / this.#perMs).unref();
  }

  #release(): void {
    const [go] = this.#waiting;
    if (go) this.#waiting.delete(go);
    this.#isScheduled = false;
    this.#schedule();
    go?.();
  }
}
