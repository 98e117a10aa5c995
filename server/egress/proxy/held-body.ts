import type { Readable } from 'node:stream';

/** Reads a plain request's body while the request is held, because a client's close is seen only behind its bytes. */
export class HeldBody {
  readonly chunks: Buffer[] = [];
  readonly #request: Readable;
  #add: ((chunk: Buffer) => void) | undefined;

  constructor(request: Readable) {
    this.#request = request;
  }

  gather(maxBytes: number, overflow: () => void): void {
    let bytes = 0;
    this.#add = (chunk) => {
      bytes += chunk.length;
      if (bytes > maxBytes) overflow();
      // A copy, because a view would keep all that was read with it alive.
      else this.chunks.push(Buffer.from(chunk));
    };
    this.#request.on('data', this.#add);
  }

  /** Leaves the rest of the body in the request, for `pipe`. */
  stop(): void {
    if (this.#add) this.#request.pause().off('data', this.#add);
  }
}
