import { INSIDE } from '../../runtimes/runtime.ts';

/** One shell word. */
export interface Word {
  /** As it was written. */
  text: string;
  /** What bash makes of it, or undefined if that depends on an expansion. */
  value: string | undefined;
  /** Set if bash expands it to file names: the pattern, with its quoted characters escaped. */
  glob?: string;
  /** It holds `$?`, a `PIPESTATUS` or `$(nproc)`, which is some number. */
  hasStatus?: boolean;
}

export const literal = (value: string): Word => ({ text: quote(value), value });

export const quote = (value: string) =>
  /^[\w@%+=:,./-]+$/.test(value) ? value : `'${value.replaceAll("'", `'\\''`)}'`;

export const escapeGlob = (text: string) => text.replace(/[\\*?[\]!^]/g, '\\$&');

const ENDS_OR_EXPANDS = /[\s|&;()<>`$]/;
const STATUS = /^\$(\?|\{PIPESTATUS\[[\d@]\]\})/;
const CORES = /^(-j|--jobs=)?("?)\$\(nproc\)\2$/;
const BRACE_LIST = /^([\w./-]*)\{([\w./-]+(?:,[\w./-]+)+)\}([\w./-]*)$/;
const QUOTED_HEREDOC = /^\$\(cat <<'(\w+)'\n([\s\S]*?)\n\1\n[ \t]*\)/;

export const countsCores = ({ text }: Word) => CORES.test(text);

/** The words of `src/{a,b}`, if it is one list with nothing else to expand. */
export function expandBraces(text: string): Word[] | undefined {
  const [, before, items, after] = BRACE_LIST.exec(text) ?? [];
  return items?.split(',').map((item) => literal(`${before}${item}${after}`));
}

/** Reads a word by bash's own quoting rules, so that nothing rests on how the grammar splits it further. */
export function readWord(text: string): Word {
  const unknown = { text, value: undefined };
  if (text === '[') return { text, value: text };
  if (CORES.test(text)) return { text, value: text.replace(CORES, (_, option = '') => `${option}1`), hasStatus: true };
  const atHome = /^~(\/|$)/.test(text);
  let value = atHome ? INSIDE.home : '';
  let pattern = value;
  /** The unquoted characters, with a placeholder for each quoted stretch. */
  let bare = '';
  let hasStatus = false;
  for (let at = atHome ? 1 : 0; at < text.length; ) {
    const piece = readQuoted(text, at);
    if (piece) {
      value += piece.value;
      pattern += escapeGlob(piece.value);
      bare += '_';
      hasStatus ||= piece.hasStatus === true;
      at = piece.end;
      continue;
    }
    const character = text.charAt(at++);
    if (ENDS_OR_EXPANDS.test(character) || `'"\\`.includes(character)) return unknown;
    value += character;
    pattern += character;
    bare += character;
  }
  const hasBraceList = /^[^{]*\{.*(,|\.\.)/.test(bare) && bare.includes('}');
  if (text === '' || hasBraceList || /^#|(^|[=:])~/.test(bare)) return unknown;
  return { text, value, ...(/[*?[]/.test(bare) && { glob: pattern }), ...(hasStatus && { hasStatus }) };
}

interface Piece {
  value: string;
  end: number;
  hasStatus?: boolean;
}

function readStatus(text: string, at: number): Piece | undefined {
  const [value] = STATUS.exec(text.slice(at)) ?? [];
  return value === undefined ? undefined : { value, end: at + value.length, hasStatus: true };
}

function readQuoted(text: string, at: number): Piece | undefined {
  if (text[at] === '$') return readStatus(text, at);
  if (text[at] === '"') return readDoubleQuoted(text, at + 1);
  if (text[at] === '\\')
    return /[^\n]/.test(text.charAt(at + 1)) ? { value: text.charAt(at + 1), end: at + 2 } : undefined;
  const close = text[at] === "'" ? text.indexOf("'", at + 1) : -1;
  return close < 0 ? undefined : { value: text.slice(at + 1, close), end: close + 1 };
}

function readDoubleQuoted(text: string, start: number): Piece | undefined {
  let value = '';
  let hasStatus = false;
  for (let at = start; at < text.length; ) {
    const [character, next] = [text.charAt(at), text.charAt(at + 1)];
    if (character === '"') return { value, end: at + 1, hasStatus };
    const piece = character === '$' ? readDollar(text, at) : { value: character, end: at + 1 };
    if (!piece || character === '`' || (character === '\\' && next === '\n')) return undefined;
    const isEscape = character === '\\' && /["\\$`]/.test(next);
    value += isEscape ? next : piece.value;
    hasStatus ||= piece.hasStatus === true;
    at = isEscape ? at + 2 : piece.end;
  }
  return undefined;
}

/** Between double quotes. `$(cat <<'EOF' ...)` is a literal, unless some bash would end or join its lines otherwise. */
function readDollar(text: string, at: number): Piece | undefined {
  if (/["|)/ ]/.test(text.charAt(at + 1))) return { value: '$', end: at + 1 };
  const status = readStatus(text, at);
  if (status) return status;
  const [whole, delimiter = '', body = ''] = QUOTED_HEREDOC.exec(text.slice(at)) ?? [];
  if (!whole || body.split('\n').some((line) => line.startsWith(delimiter) || line.endsWith('\\'))) return undefined;
  return { value: body.replace(/\n+$/, ''), end: at + whole.length };
}
