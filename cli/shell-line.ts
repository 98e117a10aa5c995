export const shellWord = (word: string) =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

const ASSIGNMENT = /^([A-Za-z_]\w*\+?=)(.*)$/s;

/**
 * One argument is a whole line. Several are the words that the user's shell made of a command, and are quoted so that a
 * shell makes the same words again. An assignment stops being one if its name is quoted.
 */
export function toShellLine(words: string[]): string {
  if (words.length === 1) return words.join('');
  return words
    .map((word) => {
      const [, name = '', value = word] = ASSIGNMENT.exec(word) ?? [];
      return name !== '' && value === '' ? name : name + shellWord(value);
    })
    .join(' ');
}
