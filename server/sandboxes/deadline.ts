/** A time limit whose clock can be stopped. */
export class Deadline {
  readonly #reached = new AbortController();
  readonly #reason: Error;
  #leftMs: number;
  #since = 0;
  #pauses = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(ms: number, reason: Error) {
    this.#leftMs = ms;
    this.#reason = reason;
    this.#run();
  }

  get signal(): AbortSignal {
    return this.#reached.signal;
  }

  /** Stops the clock, and returns the function to call once to undo that. Pauses may overlap. */
  pause(): () => void {
    if (this.#pauses++ === 0) {
      clearTimeout(this.#timer);
      this.#leftMs -= performance.now() - this.#since;
    }
    return () => {
      if (--this.#pauses === 0) this.#run();
    };
  }

  cancel(): void {
    this.pause();
  }

  #run(): void {
    this.#since = performance.now();
    this.#timer = setTimeout(() => this.#reached.abort(this.#reason), Math.max(0, this.#leftMs));
  }
}
