import { WhrError } from '../../lib/errors.ts';
import { formatBytes } from '../../lib/limits.ts';

/** Reads a whole stream, and gives up as soon as it passes `maxBytes`. `what` starts the error's sentence. */
export async function readLimited(source: AsyncIterable<Uint8Array>, maxBytes: number, what: string): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of source) {
    bytes += chunk.length;
    if (bytes > maxBytes)
      throw new WhrError('too_large', `${what} is over the limit of ${formatBytes(maxBytes)}. Send less.`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
