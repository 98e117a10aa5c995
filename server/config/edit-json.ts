import { createScanner, findNodeAtLocation, type JSONPath, type Node, parseTree } from 'jsonc-parser';

// jsonc-parser's own `modify` moves or drops the comments next to an edit, so these splice the text themselves.
// They take valid JSON with comments, in which the parent of `path` exists.

/** Sets an object's key or an array's item. A new one goes last. */
export function setValue(text: string, path: JSONPath, value: unknown): string {
  const eol = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
  const step = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const print = (indent: string) => JSON.stringify(value, null, step).replaceAll('\n', eol + indent);
  const existing = nodeAt(text, path);
  if (existing) return splice(text, existing.offset, endOf(existing), print(indentAt(text, existing.offset)));

  const parent = requireNode(text, path.slice(0, -1));
  const last = parent.children?.at(-1);
  const outer = indentAt(text, parent.offset);
  const inner = last && lineStart(text, last.offset) > parent.offset ? indentAt(text, last.offset) : outer + step;
  const key = parent.type === 'object' ? `${JSON.stringify(path.at(-1))}: ` : '';
  const close = endOf(parent) - 1;
  const contentEnd = text.slice(0, close).trimEnd().length;
  const grown = splice(text, contentEnd, close, `${eol}${inner}${key}${print(inner)}${eol}${outer}`);
  return last && commaAfter(text, last) === undefined ? splice(grown, endOf(last), endOf(last), ',') : grown;
}

/** Removes an array's item, with the comments inside it and no others. */
export function removeItem(text: string, path: JSONPath): string {
  const item = requireNode(text, path);
  const siblings = item.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(item) - 1];
  const ownComma = commaAfter(text, item);
  const rest = ownComma === undefined ? text : splice(text, ownComma, ownComma + 1, '');

  const start = lineStart(rest, item.offset);
  const lineEnd = /^[ \t]*(\r\n?|\n)/.exec(rest.slice(endOf(item)))?.[0];
  const hasOwnLines = lineEnd !== undefined && rest.slice(start, item.offset).trim() === '';
  const cut = hasOwnLines
    ? splice(rest, start, endOf(item) + lineEnd.length, '')
    : splice(rest, item.offset, endOf(item), '');
  const spareComma = ownComma === undefined && previous ? commaAfter(text, previous) : undefined;
  return spareComma === undefined ? cut : splice(cut, spareComma, spareComma + 1, '');
}

export function nodeAt(text: string, path: JSONPath): Node | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  return root && findNodeAtLocation(root, path);
}

function requireNode(text: string, path: JSONPath): Node {
  const node = nodeAt(text, path);
  if (!node) throw new Error(`The JSON has nothing at ${path.join('.')}`);
  return node;
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
}

const endOf = ({ offset, length }: Node) => offset + length;
const splice = (text: string, from: number, to: number, part: string) => text.slice(0, from) + part + text.slice(to);
const lineStart = (text: string, at: number) => Math.max(text.lastIndexOf('\n', at), text.lastIndexOf('\r', at)) + 1;
const indentAt = (text: string, at: number) => /^[ \t]*/.exec(text.slice(lineStart(text, at)))?.[0] ?? '';
