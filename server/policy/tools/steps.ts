import { posix } from 'node:path';
import type { Doubt, Token } from './tokens.ts';
import type { Word } from './word.ts';

const MAX_FOLDERS = 16;

/** A simple command. */
export interface Step {
  /** With its leading assignments. */
  words: Word[];
  redirects: { text: string; access: 'read' | 'write'; target: Word }[];
  /** Every folder that the shell may be in when it gets here. */
  folders: string[];
  /** The text of a heredoc may reach its input. */
  isFed?: boolean;
}

export const within = (folder: string, path: string) => (path.startsWith('/') ? path : `${folder}/${path}`);

/** Groups tokens into commands by bash's precedence, and follows `cd`. */
export function toSteps(tokens: Token[], start: string[]): { steps: Step[]; doubts: Doubt[] } {
  const steps: Step[] = [];
  const doubts: Doubt[] = [];
  /** `here` holds if all of the present `&&` chain succeeded, and `anywhere` whatever happened. */
  let shell = { here: start, anywhere: start, before: ';' };
  const outer: (typeof shell)[] = [];
  let step: Step = { words: [], redirects: [], folders: start };
  let redirect: string | undefined;
  // A subshell passes its input to every command in it, and their output on.
  const holds = (text: string) => tokens.some((token) => token.kind !== 'word' && token.text === text);
  const isAllFed = holds('<<') && holds('(');
  let isFed = false;

  for (const token of [...tokens, { kind: 'operator', text: ';' } as const]) {
    if (token.kind === 'word') {
      const { word } = token;
      if (redirect === undefined) step.words.push(word);
      else if (redirect === '<<' || redirect === '<<<') isFed = true;
      else if (redirect === '>&' || redirect === '<&') {
        if (!/^\d$/.test(word.text)) doubts.push({ text: word.text, why: 'Bash expands it twice', hides: true });
      } else {
        const access = redirect === '<' ? 'read' : 'write';
        step.redirects.push({ text: `${redirect} ${word.text}`, access, target: word });
      }
      redirect = undefined;
      continue;
    }
    if (redirect !== undefined) doubts.push({ text: redirect, why: 'The redirection has no target', hides: false });
    redirect = token.kind === 'redirect' ? token.text : undefined;
    if (token.kind === 'redirect') continue;

    const isEmpty = step.words.length + step.redirects.length === 0;
    if (isEmpty && token.text === '\n' && ['&&', '||', '|', '|&'].includes(shell.before)) continue;
    if (!isEmpty) steps.push({ ...step, isFed: isFed || isAllFed });
    isFed &&= token.text === '|' || token.text === '|&';
    const entered = foldersAfter(step);
    if (entered) {
      const isCertain = token.text === '&&' && !['||', '|', '|&'].includes(shell.before);
      shell.here = isCertain ? entered : union(shell.here, entered);
      shell.anywhere = union(shell.anywhere, entered);
    }
    if (shell.anywhere.length > MAX_FOLDERS) {
      doubts.push({ text: 'cd', why: 'It changes folder too often to follow', hides: false });
      shell = { ...shell, here: start, anywhere: start };
    }
    if (token.text === '(') {
      outer.push(shell);
      shell = { here: shell.here, anywhere: shell.here, before: ';' };
    } else if (token.text === ')') {
      shell = outer.pop() ?? shell;
    } else {
      if (!['&&', '|', '|&'].includes(token.text)) shell.here = shell.anywhere;
      shell.before = token.text;
    }
    step = { words: [], redirects: [], folders: shell.here };
  }
  return { steps, doubts };
}

const union = (a: string[], b: string[]) => [...new Set([...a, ...b])];

/** Bash takes `..` off the name first, and follows links if that leads nowhere, so both count. */
function foldersAfter({ words: [program, target], folders }: Step): string[] | undefined {
  const path = target?.value;
  if (program?.value !== 'cd' || path === undefined) return undefined;
  const joined = folders.map((folder) => within(folder, path));
  return union(
    joined.map((folder) => posix.resolve(folder)),
    joined.filter((folder) => folder.split('/').includes('..')),
  );
}
