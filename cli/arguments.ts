import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { WhrError } from '../lib/errors.ts';
import { formatBytes, LIMITS } from '../lib/limits.ts';

export function examples(...lines: string[]): string {
  return `\n${lines.length > 1 ? 'Examples' : 'Example'}:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

/** A timer cannot run for much longer. */
const MAX_SECONDS = 2_000_000;

export function seconds(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) <= MAX_SECONDS) return Number(text);
  throw new InvalidArgumentError(`Give a number of seconds, at most ${MAX_SECONDS}.`);
}

/** An empty id, as from an unset shell variable, would address another route. */
export function id(text: string): string {
  if (/^\.{0,2}$/.test(text) || text.length > 200) throw new InvalidArgumentError('Give a name or an id.');
  return text;
}

export const ids = (text: string, earlier: string[] = []) => [...earlier, id(text)];

/** The supervisor judges the name. This only keeps it a single step of a path, of a bounded length. */
export function host(text: string): string {
  if (/^\.{0,2}$/.test(text) || text.length > 255) throw new InvalidArgumentError('Give a host name.');
  return text;
}

export function day(text: string): string {
  // A day past the end of its month parses too, as one of the next month.
  if (/^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text)) return text;
  throw new InvalidArgumentError('Give a day as YYYY-MM-DD.');
}

/** The supervisor has another working folder, so it is sent absolute paths. */
export function absolutePath(text: string): string {
  if (text === '') throw new InvalidArgumentError('Give a path.');
  return text === '~' || text.startsWith('~/') ? join(homedir(), text.slice(1)) : resolve(text);
}

/** Reads stdin to its end, and gives up as soon as it passes `maxBytes`. */
export async function readStdin(what: string, maxBytes: number, advice: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > maxBytes) {
      throw new WhrError('too_large', `The ${what} is over the limit of ${formatBytes(maxBytes)}. ${advice}`);
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/** The argument itself, or stdin if it is `-`. */
export async function textOrStdin(argument: string, what: string): Promise<string> {
  if (argument !== '-') return argument;
  return readStdin(what, LIMITS.promptBytes, 'Put long material in the repository and name the file.');
}
