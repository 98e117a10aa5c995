/** Lets the jobs that share a key run one after another. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>();

  /** A job that is aborted while it waits fails at once and never runs. */
  take<T>(key: string, signal: AbortSignal | undefined, job: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const giveUp = () => reject(signal?.reason);
      signal?.addEventListener('abort', giveUp);
      const turn: Promise<unknown> = (this.#last.get(key) ?? Promise.resolve())
        .then(() => {
          signal?.removeEventListener('abort', giveUp);
          signal?.throwIfAborted();
          return job();
        })
        .then(resolve, reject)
        .finally(() => this.#last.get(key) === turn && this.#last.delete(key));
      this.#last.set(key, turn);
    });
  }
}
