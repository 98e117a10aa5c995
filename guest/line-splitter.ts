const LINE_FEED = 0x0a;

/** Splits bytes at line feeds, and at nothing else. A line over the limit is dropped as it arrives and given as null. */
export class LineSplitter {
  readonly #maxBytes: number;
  #parts: Buffer[] = [];
  #bytes = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  *split(chunk: Buffer): Generator<Buffer | null> {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(LINE_FEED, start);
      const part = chunk.subarray(start, end === -1 ? undefined : end);
      const wasOver = this.#bytes > this.#maxBytes;
      this.#bytes += part.length;
      if (this.#bytes <= this.#maxBytes) this.#parts.push(part);
      else if (!wasOver) {
        this.#parts = [];
        yield null;
      }
      if (end === -1) return;
      if (this.#bytes <= this.#maxBytes) yield Buffer.concat(this.#parts);
      this.#parts = [];
      this.#bytes = 0;
      start = end + 1;
    }
  }
}
