/** The first line of a text, with an ellipsis if anything was left out. */
export function firstLine(text: string, maxCharacters: number): string {
  const whole = text.trim();
  const line = [...(whole.slice(0, maxCharacters * 2).split(/\r?\n/)[0] ?? '')].slice(0, maxCharacters).join('');
  return line === whole ? line : `${line.trimEnd()}…`;
}

/** The first few words of a title, in letters that are safe in any branch name. */
export function slugOf(title: string): string {
  const words = title
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ['task'];
  return words.slice(0, 6).join('-').slice(0, 40).replace(/-$/, '');
}
