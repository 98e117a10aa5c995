import { ERROR_CODES, toErrorBody } from '../lib/errors.ts';
import { inertBlock, inertJson } from '../lib/inert.ts';

let json = false;

export function setJson(wanted: boolean): void {
  json = wanted;
}

export const isJson = () => json;

/** Writes data, to stdout. Untrusted text in `lines` must already be inert. */
export function print(...lines: string[]): void {
  if (lines.length > 0) process.stdout.write(`${lines.join('\n')}\n`);
}

/** Like `print`, for a long run of output: it waits for the reader. */
export function printAndWait(lines: string[]): Promise<void> {
  return new Promise((resolve) => {
    if (lines.length === 0) resolve();
    else process.stdout.write(`${lines.join('\n')}\n`, () => resolve());
  });
}

/** Writes progress or advice, to stderr. Untrusted text in `lines` must already be inert. */
export function note(...lines: string[]): void {
  if (lines.length > 0) process.stderr.write(`${lines.join('\n')}\n`);
}

/** Prints a command's one result, as JSON or as the lines that `describe` gives. `advice` is for a human only. */
export function printResult<T extends object>(value: T, describe: (value: T) => string[], advice: string[] = []): void {
  if (json) {
    print(inertJson(value, process.stdout.isTTY ? 2 : undefined));
    return;
  }
  print(...describe(value));
  note(...advice);
}

/** Like `printResult`. For a human, an empty list is the remark `whenEmpty` on stderr. */
export function printList<T>(items: T[], describe: (items: T[]) => string[], whenEmpty: string): void {
  if (items.length === 0) printResult(items, () => [], [whenEmpty]);
  else printResult(items, describe);
}

/** Reports a failure without its stack, and returns the exit code for it. */
export function printError(error: unknown): number {
  const body = toErrorBody(error);
  if (json) print(inertJson(body));
  else note(`whr: ${inertBlock(body.error.message).replaceAll('\n', '\n  ')}`);
  return ERROR_CODES[body.error.code].exit;
}
