import type { Writable } from 'node:stream';

/** Writes a chunk, and waits while the stream is full. Fails if the stream closes instead of draining. */
export async function writeAndWait(stream: Writable, chunk: Buffer): Promise<void> {
  if (stream.write(chunk)) return;
  await new Promise<void>((resolve, reject) => {
    const settle = () => {
      stream.off('drain', settle).off('close', settle);
      if (stream.destroyed) reject(stream.errored ?? new Error('The reader has gone.'));
      else resolve();
    };
    if (stream.destroyed) settle();
    else stream.on('drain', settle).on('close', settle);
  });
}
