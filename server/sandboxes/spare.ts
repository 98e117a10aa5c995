/** How close together two uses must come to count as a series, and how long a spare then waits for the next. */
const SERIES_MS = 10_000;

/**
 * Makes the next one ahead of need while uses come in a series, and keeps none otherwise. Each is handed out once.
 * `make` may fail: the next use then makes its own and meets the error itself.
 */
export class Spare<T> {
  readonly #make: () => Promise<T>;
  readonly #discard: (spare: T) => Promise<void>;
  #next: Promise<T | undefined> | undefined;
  #series: NodeJS.Timeout | undefined;

  constructor(make: () => Promise<T>, discard: (spare: T) => Promise<void>) {
    this.#make = make;
    this.#discard = discard;
  }

  async take(): Promise<T | undefined> {
    const taken = this.#next;
    this.#next = this.#series && this.#make().catch(() => undefined);
    clearTimeout(this.#series);
    // What cannot be discarded is left to whoever collects orphans.
    this.#series = setTimeout(() => this.drop().catch(() => {}), SERIES_MS).unref();
    return taken;
  }

  async drop(): Promise<void> {
    const next = this.#next;
    clearTimeout(this.#series);
    this.#series = undefined;
    this.#next = undefined;
    const spare = await next;
    if (spare) await this.#discard(spare);
  }
}
