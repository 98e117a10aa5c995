import type { Duplex } from 'node:stream';
import { formatBytes } from '../../../lib/limits.ts';
import { Refusal } from './refusal.ts';

/** Holds what a client sends before its tunnel is open. Reading on is also how its giving up is noticed. */
export class FirstBytes {
  readonly #stream: Duplex;
  readonly #maxBytes: number;
  #held: Buffer;
  #taken = 0;
  #wake = () => {};

  constructor(stream: Duplex, early: Buffer, maxBytes: number) {
    this.#stream = stream;
    this.#maxBytes = maxBytes;
    this.#held = early;
    stream.on('data', this.#add).on('end', this.interrupt).on('close', this.interrupt).resume();
  }

  /** Has a waiting `take` look at its signal. */
  readonly interrupt = () => this.#wake();

  readonly #add = (chunk: Buffer) => {
    this.#held = Buffer.concat([this.#held, chunk]);
    if (this.#held.length >= this.#maxBytes) this.#stream.pause();
    this.#wake();
  };

  async take(bytes: number, signal: AbortSignal): Promise<Buffer> {
    const end = this.#taken + bytes;
    if (end > this.#maxBytes) throw new Refusal(400, `The TLS ClientHello is over ${formatBytes(this.#maxBytes)}.`);
    while (this.#held.length < end) {
      signal.throwIfAborted();
      if (!this.#stream.readable) throw new Refusal(400, 'The tunnel ended before a whole TLS ClientHello.');
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
    this.#taken = end;
    // A copy, because a view would keep each earlier buffer alive.
    return Buffer.from(this.#held.subarray(end - bytes, end));
  }

  /** Leaves the stream paused, and returns all that was read from it. */
  release(): Buffer {
    this.#stream.pause().off('data', this.#add);
    return this.#held;
  }
}
