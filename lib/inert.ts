const BEYOND_C0 = '\\u007f-\\u009f\\u061c\\u200e\\u200f\\u2028\\u2029\\u202a-\\u202e\\u2066-\\u2069';
const ACTIVE_IN_LINE = new RegExp(`[\\u0000-\\u0008\\u000a-\\u001f${BEYOND_C0}]`, 'g');
const ACTIVE_IN_BLOCK = new RegExp(`[\\u0000-\\u0008\\u000b-\\u001f${BEYOND_C0}]`, 'g');
const UNESCAPED_BY_JSON = new RegExp(`[${BEYOND_C0}]`, 'g');

const hex = (character: string, width: number) => character.charCodeAt(0).toString(16).padStart(width, '0');
const spell = (character: string) => (character < '\u0100' ? `\\x${hex(character, 2)}` : `\\u${hex(character, 4)}`);

/** Untrusted text as one line: line breaks, terminal controls and bidirectional controls are spelled out. */
export function inertLine(text: string): string {
  return text.replace(ACTIVE_IN_LINE, spell);
}

/** Like `inertLine`, but keeps line feeds. Whoever prints it must set it apart from their own lines. */
export function inertBlock(text: string): string {
  return text.replace(ACTIVE_IN_BLOCK, spell);
}

/** JSON in which no character can act on a terminal. It parses to the same value. */
export function inertJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(UNESCAPED_BY_JSON, (character) => `\\u${hex(character, 4)}`);
}
