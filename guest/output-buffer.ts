import type { Readable, Writable } from 'node:stream';

/** Numbered frames that stay until they are acknowledged. While too many wait, their source is not read. */
export class OutputBuffer {
  readonly #source: Readable;
  readonly #maxBytes: number;
  #frames: Buffer[] = [];
  #bytes = 0;
  #acknowledged = 0;
  #reader: Writable | undefined;

  constructor(source: Readable, maxBytes: number) {
    this.#source = source;
    this.#maxBytes = maxBytes;
  }

  add(frame: Buffer): void {
    this.#frames.push(frame);
    this.#bytes += frame.length;
    if (this.#bytes > this.#maxBytes) this.#source.pause();
    if (this.#reader?.writable) this.#reader.write(frame);
  }

  /** The reader takes the place of any earlier one. It has committed the frames up to `after`. */
  attach(reader: Writable, after: number): void {
    this.#reader?.destroy();
    this.#reader = reader;
    this.acknowledge(after);
    for (const frame of this.#frames) reader.write(frame);
  }

  acknowledge(through: number): void {
    for (const frame of this.#frames.splice(0, through - this.#acknowledged)) {
      this.#bytes -= frame.length;
      this.#acknowledged++;
    }
    if (this.#bytes <= this.#maxBytes) this.#source.resume();
  }
}
