import { type Readable, Writable } from 'node:stream';
import type { ProcessSpec } from '../../lib/channel.ts';
import { LIMITS } from '../../lib/limits.ts';
import type { Guest } from '../channel/guest.ts';
import type { Redactor } from '../secrets/redactor.ts';

/**
 * A guest's children get sockets as their stdio, on which `/dev/stdout` and its like cannot be opened. Commands that
 * users write rely on those, so they get real pipes.
 */
export function withPipes(argv: string[]): string[] {
  return ['bash', '-c', 'exec -- "$@" < <(exec cat 2>&-) > >(exec cat) 2> >(exec cat >&2)', 'whr', ...argv];
}

/** A shell line from the config, with its stdout and stderr in one stream. */
export const shellLine = (line: string) => withPipes(['bash', '-c', `exec 2>&1\n${line}`]);

/** Keeps the end of a stream. */
export class Tail extends Writable {
  /** More than is shown, so that a secret which the cut splits is dropped whole. */
  static readonly #KEPT_BYTES = LIMITS.checkOutputBytes + LIMITS.secretBytes;
  #kept = Buffer.alloc(0);

  override _write(chunk: Buffer, _encoding: string, done: () => void): void {
    this.#kept = Buffer.concat([this.#kept, chunk]).subarray(-Tail.#KEPT_BYTES);
    done();
  }

  text(redactor: Redactor): string {
    const redacted = Buffer.from(redactor.text(this.#kept.toString()));
    if (this.#kept.length <= LIMITS.checkOutputBytes) return redacted.toString();
    const start = Math.max(this.#kept.length - LIMITS.checkOutputBytes, redacted.length - LIMITS.checkOutputBytes);
    return `[earlier output not kept]\n${redacted.subarray(start)}`;
  }
}

/** Runs a process and returns its exit code with the redacted end of its output. */
export async function capture(guest: Guest, spec: ProcessSpec, redactor: Redactor, stdin?: Readable) {
  const tail = new Tail();
  const code = await guest.run(spec, { stdin, stdout: tail, stderr: tail });
  return { code, output: tail.text(redactor) };
}
