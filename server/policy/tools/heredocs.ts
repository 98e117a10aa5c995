/** A heredoc with a quoted delimiter is literal input, so a line can be judged without its text. */

/** The one in `"$(cat <<'EOF' ...)"` is part of a word. */
const START = /(?<= )(?<!\$\(cat )<<( ?(['"])(\w+)\2(?: [^\n]*)?\n)/;

export interface Stripped {
  /** Without the bodies, and with `<` in place of each `<<`. */
  line: string;
  /** Each of these offsets must prove to be a redirection, or the text was no heredoc. */
  operators: number[];
  /** Each of these must prove to be a line break between tokens, or bash starts the body elsewhere. */
  breaks: number[];
}

export function stripHeredocs(text: string): Stripped | undefined {
  const stripped: Stripped = { line: '', operators: [], breaks: [] };
  let rest = text;
  for (let start = START.exec(rest); start; start = START.exec(rest)) {
    const [whole, head = '', , delimiter = ''] = start;
    const lines = rest.slice(start.index + whole.length).split('\n');
    const end = lines.indexOf(delimiter);
    if (end < 0 || head.includes('<<') || head.endsWith('\\\n')) return undefined;
    stripped.operators.push(stripped.line.length + start.index);
    stripped.line += `${rest.slice(0, start.index)}<${head}`;
    stripped.breaks.push(stripped.line.length - 1);
    rest = lines.slice(end + 1).join('\n');
  }
  return stripped.operators.length > 0 ? { ...stripped, line: stripped.line + rest } : undefined;
}
