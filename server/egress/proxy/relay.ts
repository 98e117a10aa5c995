import type { Readable, Writable } from 'node:stream';

/** What waits for one slow reader, at most. */
const BUFFER_BYTES = 256 * 1024;

/** Like `pipe`, which would stop at every chunk. Letting a few gather makes for fewer and larger writes to the channel. */
export function relay(source: Readable, target: Writable): void {
  source.on('data', (chunk) => {
    if (!target.write(chunk) && target.writableLength >= BUFFER_BYTES) source.pause();
  });
  source.on('end', () => target.end()).resume();
  target.on('drain', () => source.resume());
}
