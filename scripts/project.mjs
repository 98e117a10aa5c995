// What the scripts share. They run before `npm ci`, so they import only Node's own modules.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = dirname(dirname(fileURLToPath(import.meta.url)));

/** A failure that the user can act on. The message names the cause and the next step. */
export class ScriptError extends Error {}

export function report(message) {
  process.stderr.write(`${message}\n`);
}

/** Runs one step of the set-up. Its output is progress, so it goes to stderr. `advice` follows a failure. */
export function runStep(command, { advice = 'See its output above.', ...options } = {}) {
  const [program, ...args] = command;
  const { status, signal, error } = spawnSync(program, args, { cwd: ROOT, stdio: ['ignore', 2, 2], ...options });
  if (status === 0) return;
  const cause = error ? `could not be started (${error.code})` : `failed (${signal ?? `exit code ${status}`})`;
  throw new ScriptError(`\`${command.join(' ')}\` ${cause}. ${advice}`);
}

/** Runs a Node program in this one's place: it gets the terminal and the signals, and its exit code is returned. */
export async function handOver(file, args) {
  const child = spawn(process.execPath, [file, ...args], { cwd: ROOT, stdio: 'inherit' });
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
  const [code, signal] = await once(child, 'exit');
  return code ?? 128 + constants.signals[signal];
}

/** Runs a script's body, whose result is the exit code. A `ScriptError` is printed without a stack trace. */
export async function runScript(body) {
  try {
    process.exitCode = (await body()) ?? 0;
  } catch (error) {
    if (!(error instanceof ScriptError)) throw error;
    report(error.message);
    process.exitCode = 1;
  }
}
