import type { ClientRequest } from 'node:http';
import { StringDecoder } from 'node:string_decoder';
import type { Command } from 'commander';
import type { ExecInput } from '../../lib/api/routes.ts';
import { fromErrorBody } from '../../lib/errors.ts';
import { encodeFrame, FRAME, readFrames } from '../../lib/frames.ts';
import { inertJson } from '../../lib/inert.ts';
import { LIMITS } from '../../lib/limits.ts';
import { examples } from '../arguments.ts';
import { connectionLost, openExchange, readReply } from '../client.ts';
import { isJson, print } from '../output.ts';
import { createTerminalFilter } from '../terminal-filter.ts';

export function register(program: Command): void {
  program
    .command('exec')
    .summary('run one command in a fresh sandbox')
    .description('Run one command in a fresh sandbox, with its stdin, stdout, stderr and exit code.')
    .usage('[--repo <name>] -- <command...>')
    .argument('<command...>')
    .option('--repo <name>', 'start in a clone of this repository, not in an empty folder')
    .addHelpText('after', examples('whr exec -- id', 'whr exec --repo api -- npm test', 'echo hi | whr exec -- wc -c'))
    .action(async (argv: string[], { repo }: { repo?: string }) => {
      process.exitCode = await execute({ argv, repository: repo });
    });
}

async function execute(input: ExecInput): Promise<number> {
  const { outgoing, reply } = openExchange('POST', '/v1/exec', 'application/octet-stream');
  outgoing.write(encodeFrame(FRAME.start, JSON.stringify(input)));
  forwardStdin(outgoing);
  const stdout = openOutput('stdout');
  const stderr = openOutput('stderr');
  try {
    for await (const { type, payload } of readFrames(readReply<Buffer>(await reply), LIMITS.agentLineBytes)) {
      if (type === FRAME.stdout) await stdout(payload);
      if (type === FRAME.stderr) await stderr(payload);
      if (type === FRAME.error) throw fromErrorBody(JSON.parse(payload.toString()), 500);
      if (type === FRAME.exit) return finish(JSON.parse(payload.toString()));
    }
    throw connectionLost();
  } finally {
    outgoing.destroy();
    process.stdin.destroy();
  }
}

function finish({ code }: { code: unknown }): number {
  const exitCode = typeof code === 'number' && Number.isInteger(code) && code >= 0 && code <= 255 ? code : 1;
  if (isJson()) print(inertJson({ exit_code: exitCode }));
  return exitCode;
}

function forwardStdin(outgoing: ClientRequest): void {
  const { stdin } = process;
  const end = () => outgoing.end(encodeFrame(FRAME.stdinEnd));
  stdin.on('data', (chunk: Buffer) => outgoing.write(encodeFrame(FRAME.stdin, chunk)) || stdin.pause());
  stdin.once('end', end).once('error', end);
  outgoing.on('drain', () => stdin.resume());
}

/** A writer that resolves once the reader has taken the bytes. */
function openOutput(name: 'stdout' | 'stderr'): (bytes: Buffer) => Promise<unknown> {
  const stream = isJson() ? process.stdout : process[name];
  const convert = isJson() ? toJsonLine(name) : stream.isTTY ? createTerminalFilter() : (bytes: Buffer) => bytes;
  return (bytes) => new Promise((resolve) => stream.write(convert(bytes), resolve));
}

function toJsonLine(stream: string): (bytes: Buffer) => string {
  const decoder = new StringDecoder('utf8');
  return (bytes) => `${inertJson({ stream, text: decoder.write(bytes) })}\n`;
}
