import type { Writable } from 'node:stream';
import type { ProcessSpec } from '../lib/channel.ts';
import { encodeFrame, FRAME } from '../lib/frames.ts';
import { LIMITS } from '../lib/limits.ts';
import { LineSplitter } from './line-splitter.ts';
import { OutputBuffer } from './output-buffer.ts';
import { startProcess } from './start-process.ts';

const BUFFER_BYTES = 4 * 1024 * 1024;
const STDERR_CHARACTERS = 8192;

/** The process that goes on while no supervisor is connected. */
export class AgentProcess {
  readonly output: OutputBuffer;
  readonly #stdin: Writable;
  readonly #written = new Set<string>();

  constructor(spec: ProcessSpec) {
    const { child, exited } = startProcess(spec);
    this.#stdin = child.stdin;
    this.output = new OutputBuffer(child.stdout, BUFFER_BYTES);

    const lines = new LineSplitter(LIMITS.agentLineBytes);
    child.stdout.on('data', (chunk: Buffer) => {
      for (const line of lines.split(chunk)) {
        this.output.add(line ? encodeFrame(FRAME.line, line) : encodeFrame(FRAME.longLine));
      }
    });
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-STDERR_CHARACTERS);
    });
    void exited.then((exit) => this.output.add(encodeFrame(FRAME.exit, JSON.stringify({ stderr, ...exit }))));
  }

  write(id: string, line: string): void {
    if (this.#written.has(id)) return;
    this.#written.add(id);
    this.#stdin.write(`${line}\n`);
  }

  endInput(): void {
    this.#stdin.end();
  }
}
