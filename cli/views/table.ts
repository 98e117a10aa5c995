import { inertLine } from '../../lib/inert.ts';
import { cyan, dim, plain, type Style, shorten, terminalWidth } from './text.ts';

/** Raw text, which is made inert here, with or without a style. */
export type Cell = string | [text: string, style: Style];

const GAP = '  ';

function toParts(cell: Cell): { text: string; style: Style } {
  const [text, style] = typeof cell === 'string' ? [cell, plain] : cell;
  return { text: inertLine(text).replaceAll('\t', ' '), style };
}

/** Rows in aligned columns. With `fit`, the last column is shortened to the terminal's width. */
export function columns(rows: Cell[][], { indent = 0, fit = false } = {}): string[] {
  const grid = rows.map((row) => row.map(toParts));
  const widths: number[] = [];
  for (const row of grid) {
    for (const [index, { text }] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, text.length);
  }
  const used = widths.slice(0, -1).reduce((sum, width) => sum + width + GAP.length, indent);
  const room = fit ? Math.max(20, terminalWidth() - used) : Number.POSITIVE_INFINITY;
  return grid.map((row) => {
    const cells = row.map(({ text, style }, index) =>
      index === widths.length - 1 ? style(shorten(text, room)) : style(text.padEnd(widths[index] ?? 0)),
    );
    return (' '.repeat(indent) + cells.join(GAP)).trimEnd();
  });
}

export function table(headings: string[], rows: Cell[][], { fit = false } = {}): string[] {
  return columns([headings.map((heading): Cell => [heading, dim]), ...rows], { fit });
}

/** Labelled values. One without a value is left out. */
export function fields(entries: [label: string, value: Cell | null | undefined | false][], indent = 2): string[] {
  return columns(
    entries.flatMap(([label, value]): Cell[][] => (value ? [[[label, dim], value]] : [])),
    { indent },
  );
}

/** Commands to run next, each with what it does. */
export function commandList(entries: [command: string, purpose: string][]): string[] {
  return columns(
    entries.map(([command, purpose]): Cell[] => [
      [command, cyan],
      [purpose, dim],
    ]),
    { indent: 2 },
  );
}
