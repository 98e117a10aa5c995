import { Socket } from 'node:net';
import { errnoOf } from '../lib/errors.ts';

type Done = (error?: Error | null) => void;

const unlessFailed =
  (done: Done): Done =>
  (error) => {
    if (!error) done();
  };

/**
 * The supervisor may reply and hang up while a request is still being sent, as when a command exits without reading its
 * stdin. A plain socket then fails and drops the unread reply. This one stops sending, and reads to the end.
 */
export class ReplyFirstSocket extends Socket {
  override _write(chunk: unknown, encoding: BufferEncoding, done: Done): void {
    super._write(chunk, encoding, unlessFailed(done));
  }

  override _writev(chunks: { chunk: unknown; encoding: BufferEncoding }[], done: Done): void {
    super._writev?.(chunks, unlessFailed(done));
  }

  override destroy(error?: Error): this {
    if (errnoOf(error) !== 'ECONNRESET') return super.destroy(error);
    this.push(null);
    return this;
  }
}
