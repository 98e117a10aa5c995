import { inertBlock, inertLine } from '../../lib/inert.ts';

export type Style = (text: string) => string;

/** Advice on stderr is styled too, so both streams must be a terminal. */
const hasColour = () =>
  process.stdout.isTTY && process.stderr.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';

const style =
  (on: number, off: number): Style =>
  (text) =>
    hasColour() && text !== '' ? `\x1b[${on}m${text}\x1b[${off}m` : text;

export const plain: Style = (text) => text;
export const bold = style(1, 22);
export const dim = style(2, 22);
export const red = style(31, 39);
export const green = style(32, 39);
export const yellow = style(33, 39);
export const cyan = style(36, 39);

export const terminalWidth = () => (process.stdout.isTTY && process.stdout.columns) || Number.POSITIVE_INFINITY;

export const shortSha = (sha: string) => inertLine(sha.slice(0, 12));

export const count = (amount: number, noun: string, plural = `${noun}s`) =>
  `${amount.toLocaleString('en')} ${amount === 1 ? noun : plural}`;

export function ago(time: string, now = Date.now()): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / (24 * 60))}d ago`;
}

/** `YYYY-MM-DD HH:MM:SS` in the user's time zone. */
export function localTime(time: string): string {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19).replace('T', ' ');
}

export function shorten(text: string, width: number): string {
  const characters = [...text];
  return characters.length <= width ? text : `${characters.slice(0, width - 1).join('')}…`;
}

export interface QuoteOptions {
  indent?: number;
  /** Keep this many lines from the start, or with a negative number from the end, and say how many are left out. */
  keep?: number;
  style?: Style;
}

/** Untrusted text of any length, each line behind a bar so that none can pass for one of ours. */
export function quote(text: string, { indent = 2, keep, style = plain }: QuoteOptions = {}): string[] {
  const margin = ' '.repeat(indent);
  const width = Math.max(20, terminalWidth() - indent - 2);
  const lines = inertBlock(text.replace(/\n+$/, ''))
    .split('\n')
    .flatMap((line) => wrap(line.replaceAll('\t', '    '), width));
  const kept = keep === undefined ? lines : keep < 0 ? lines.slice(keep) : lines.slice(0, keep);
  const quoted = kept.map((line) => `${margin}${dim('│')} ${style(line)}`);
  if (kept.length === lines.length) return quoted;
  const rest = margin + dim(`… ${count(lines.length - kept.length, 'more line')}`);
  return keep !== undefined && keep < 0 ? [rest, ...quoted] : [...quoted, rest];
}

/** Breaks after a space where it can. Left to the terminal, a long line would go on outside its bar. */
function wrap(line: string, width: number): string[] {
  const pieces: string[] = [];
  let start = 0;
  while (line.length - start > width) {
    const piece = line.slice(start, start + width).replace(/[\ud800-\udbff]$/, '');
    const afterSpace = piece.lastIndexOf(' ') + 1;
    const length = afterSpace > width / 2 ? afterSpace : piece.length;
    pieces.push(piece.slice(0, length));
    start += length;
  }
  return [...pieces, line.slice(start)];
}
