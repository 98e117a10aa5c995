import { setImmediate } from 'node:timers/promises';
import { createInflate, inflateSync } from 'node:zlib';
import { formatBytes, LIMITS } from '../../lib/limits.ts';
import { damaged, overLimit, REMOVE_FILES } from './bundle-error.ts';

const OFFSET_DELTA = 6;
const REF_DELTA = 7;
const ID_BYTES = 20;
/** Up to this size an object is inflated in one piece. */
const SMALL_BYTES = 256 * 1024;
/** Enough for the two sizes with which a delta starts. */
const DELTA_HEADER_BYTES = 32;

const cutShort = () => damaged('it is cut short or corrupt');

class Cursor {
  readonly bytes: Buffer;
  at: number;

  constructor(bytes: Buffer, at = 0) {
    this.bytes = bytes;
    this.at = at;
  }

  byte(): number {
    const value = this.bytes[this.at++];
    if (value === undefined) throw cutShort();
    return value;
  }

  /** Seven bits a byte, the lowest first. */
  number(): number {
    let value = 0;
    for (let shift = 0; shift < 63; shift += 7) {
      const byte = this.byte();
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80) return value;
    }
    throw cutShort();
  }
}

/**
 * Refuses a pack whose objects would be too large, by the sizes that it declares and before git builds any of them: a
 * few bytes of delta can describe gigabytes. Git then holds each object to its declared size.
 */
export async function measurePack(pack: Buffer, signal: AbortSignal): Promise<void> {
  if (pack.length < 12 + ID_BYTES || pack.toString('latin1', 0, 4) !== 'PACK') throw cutShort();
  const count = pack.readUInt32BE(8);
  if (count > LIMITS.bundlePaths) throw overLimit('The number of objects', `${LIMITS.bundlePaths}`, REMOVE_FILES);

  let total = 0;
  const charge = (bytes: number) => {
    total += bytes;
    if (total <= LIMITS.bundleInflatedBytes) return;
    throw overLimit('The unpacked size of the commits', formatBytes(LIMITS.bundleInflatedBytes), REMOVE_FILES);
  };

  const cursor = new Cursor(pack, 12);
  for (let index = 0; index < count; index++) {
    if (index % 128 === 0) await setImmediate();
    signal.throwIfAborted();
    const first = cursor.byte();
    const type = (first >> 4) & 7;
    const size = (first & 15) + (first < 0x80 ? 0 : cursor.number() * 16);
    if (type === OFFSET_DELTA) cursor.number();
    if (type === REF_DELTA) cursor.at += ID_BYTES;
    charge(size);
    const start = await inflate(cursor, size).catch(() => Promise.reject(cutShort()));
    if (type !== OFFSET_DELTA && type !== REF_DELTA) continue;
    const delta = new Cursor(start);
    delta.number();
    charge(Math.max(0, delta.number() - size));
  }
  if (pack.length - cursor.at !== ID_BYTES) throw cutShort();
}

/** Moves past one compressed object of at most `size` bytes, and returns how it starts. */
async function inflate(cursor: Cursor, size: number): Promise<Buffer> {
  const rest = cursor.bytes.subarray(cursor.at);
  if (size <= SMALL_BYTES) {
    const options = { info: true, maxOutputLength: size + 1, chunkSize: size + 64 };
    // With `info` the result has this shape, which Node's types do not tell.
    const result = inflateSync(rest, options) as unknown as { buffer: Buffer; engine: { bytesWritten: number } };
    cursor.at += result.engine.bytesWritten;
    return result.buffer;
  }
  const stream = createInflate({ chunkSize: SMALL_BYTES });
  let start = Buffer.alloc(0);
  let inflated = 0;
  for await (const chunk of stream.end(rest) as AsyncIterable<Buffer>) {
    if (start.length < DELTA_HEADER_BYTES) start = Buffer.concat([start, chunk.subarray(0, DELTA_HEADER_BYTES)]);
    inflated += chunk.length;
    if (inflated > size) throw cutShort();
  }
  cursor.at += stream.bytesWritten;
  return start;
}
