import picomatch from 'picomatch';
import { argumentsOf, isSameSubcommand, programOf, spellings } from './aliases.ts';
import { quote, readWord, type Word } from './word.ts';
import { assignedName, nameOf, runsOthers, unwrap, withoutAssignments } from './wrappers.ts';

/** A command rule is a command's words, quoted as in a shell, with an optional last `*` for any further arguments. */

const WORD = /(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|\S)+/gs;

function readRule(pattern: string): { words: Word[]; isOpen: boolean } {
  const texts: string[] = pattern.match(WORD) ?? [];
  const isOpen = texts.at(-1) === '*';
  return { words: texts.slice(0, isOpen ? -1 : undefined).map(readWord), isOpen };
}

/** Whether the command is certain to be what the rule names. */
export function allows(pattern: string, command: Word[]): boolean {
  const { words: written, isOpen } = readRule(pattern);
  const words = unwrap(written);
  if (words.length === 0 && written.length > 0) return false;
  if (command.length !== words.length && (!isOpen || runsOthers(command))) return false;
  return words.every(
    ({ value, glob }, at) => value !== undefined && command[at]?.value === value && command[at].glob === glob,
  );
}

/**
 * Whether any of the commands is, or after expansion may be, what an ask or deny rule names. The program's folder does
 * not count, nor do aliases or options before a subcommand, and an option in the rule matches anywhere.
 */
export function catches(pattern: string, commands: Word[][]): Match {
  const rule = readRule(pattern);
  const matches = commands.map((command) => match(rule, command));
  return matches.includes('yes') ? 'yes' : matches.find(Boolean);
}

type Match = 'yes' | 'maybe' | undefined;

function match({ words: written, isOpen }: ReturnType<typeof readRule>, command: Word[]): Match {
  const [program, ...wanted] = withoutAssignments(written);
  const [first] = command;
  if (!program) return isOpen && written.length === 0 && first ? 'yes' : undefined;
  if (first?.glob) return picomatch.isMatch(nameOf(program) || '.', nameOf(first) || '.') ? 'maybe' : undefined;
  const name = programOf(program);
  if (programOf(first) !== name) return undefined;

  const given = argumentsOf(command);
  const isOption = (word: Word | undefined) => word?.value?.startsWith('-') === true;
  const operands = wanted.filter((word) => !isOption(word));
  const hasOptions = wanted.filter(isOption).every(({ value = '' }) => holdsOption(given, value));
  const plain = given.filter((word) => !isOption(word));
  // Any word that follows an option may be that option's value, so the operands can start after it.
  const lastStart = plain.findIndex((word) => !isOption(given[given.indexOf(word) - 1]));
  const starts = Array.from({ length: (lastStart < 0 ? plain.length : lastStart) + 1 }, (_, at) => at);
  const isSame = (a: Word, b: Word | undefined, at: number) =>
    b !== undefined && isSameSubcommand(at === 0 ? name : '', a.value ?? a.text, b.value ?? b.text);
  const spelled = spellings(name, operands);
  const hasOperands = spelled.some((words) =>
    starts.some(
      (start) =>
        words.every((word, at) => isSame(word, plain[start + at], at)) &&
        (isOpen || plain.length - start === words.length),
    ),
  );
  if (hasOptions && hasOperands) return 'yes';
  const mayBecome = ({ value, glob }: Word) =>
    value === undefined || (glob && wanted.some((word) => word.value && picomatch.isMatch(word.value, glob)));
  const isOtherSubcommand =
    operands[0] &&
    given[0] &&
    !isOption(given[0]) &&
    !mayBecome(given[0]) &&
    !spelled.some(([word]) => word && isSame(word, given[0], 0));
  return !isOtherSubcommand && given.some(mayBecome) ? 'maybe' : undefined;
}

/** `-rf` is also in `-fvr` and in `-r -f`, and `--force` in `--force=yes`. */
function holdsOption(words: Word[], option: string): boolean {
  const values = words.map(({ value = '' }) => value);
  if (values.some((value) => value === option || value.startsWith(`${option}=`))) return true;
  const letters = values.filter((value) => /^-\w/.test(value)).join('');
  return /^-\w+$/.test(option) && [...option].every((letter) => letters.includes(letter));
}

const HAS_SUBCOMMANDS =
  /^(git|npm|pnpm|yarn|bun|npx|cargo|go|uv|poetry|pip3?|docker|gh|dotnet|mvn|gradle|just|bundle)$/;
/** What follows these is the part that matters. */
const SAYS_TOO_LITTLE = /^(run|exec|dlx|x|tool|config)$/;

/** The narrow rule that would allow this command: its subcommand with any arguments, or else these very words. */
export function ruleFor(command: Word[]): string {
  const [program, subcommand] = command.map(({ value }) => value ?? '');
  const isSubcommand = /^[a-z][\w-]*$/.test(subcommand ?? '') && !SAYS_TOO_LITTLE.test(subcommand ?? '');
  if (HAS_SUBCOMMANDS.test(program ?? '') && isSubcommand && !runsOthers(command)) return `${program} ${subcommand} *`;
  const words = command.map((word) => (word.glob || assignedName(word) ? word.text : quote(word.value ?? '')));
  // A last `*` would stand for any arguments, and these quotes leave it the same pattern.
  return words.join(' ').replace(/ \*$/, " ''*");
}
