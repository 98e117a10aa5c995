import { type Command, Option } from 'commander';
import { ERROR_CODES, WhrError } from '../../lib/errors.ts';
import { inertLine } from '../../lib/inert.ts';
import { PERMISSION_MODES, type PermissionMode } from '../../lib/policy.ts';
import { examples, id } from '../arguments.ts';
import { call } from '../client.ts';
import { isJson, note, print, printList, printResult } from '../output.ts';
import { canPrompt, choose } from '../prompt.ts';
import { INFERRED, inferredScope, type ScopeOptions, withScope } from '../scope.ts';
import { toShellLine } from '../shell-line.ts';
import { describeChange, describeChanges, describeExplanation, describePolicy } from '../views/policy.ts';
import { count } from '../views/text.ts';

export function register(program: Command): void {
  const policy = program.command('policy').description('see what agents may do unasked, and why');
  const scoped = (name: string) =>
    withScope(policy.command(name), `the repository ${INFERRED}`, 'this task, with its own mode and rules');

  scoped('show')
    .description('show what is in force, and where each row comes from')
    .action(async (options: ScopeOptions) => {
      printResult(await call('GET /policy', { input: await inferredScope(options) }), describePolicy);
    });

  scoped('explain')
    .summary('say why a command would be allowed, asked about or forbidden')
    .description(
      'Say why a command would be allowed, asked about or forbidden. It is not run, and the exit code is 0 whatever the verdict.',
    )
    .usage('[options] -- <line...>')
    .argument('<line...>', 'a whole shell line in quotes, or the words of one command')
    .addOption(new Option('--mode <mode>', 'judge it in this mode').choices(PERMISSION_MODES))
    .addHelpText(
      'after',
      examples('whr policy explain -- git commit -m "a fix"', "whr policy explain -- 'npm test && curl example.com'"),
    )
    .action(async (words: string[], options: ScopeOptions & { mode?: PermissionMode }) => {
      const line = toShellLine(words);
      if (line.trim() === '') throw new WhrError('usage', 'The line is empty. Put a command after `--`.');
      const input = { line, mode: options.mode, ...(await inferredScope(options)) };
      printResult(await call('POST /policy/explain', { input }), describeExplanation);
    });

  policy
    .command('confirm')
    .description("put the config's pending policy changes in force")
    .option('-y, --yes', 'do not ask first')
    .action(confirm);

  policy
    .command('revoke')
    .description('take back a rule that an answer made')
    .argument('<rule>', 'its id, from `whr policy show`', id)
    .action(async (id: string) => {
      printResult(await call('DELETE /policy/rules/:id', { id }), ({ on, pattern }) => [
        `Revoked the rule for the ${on} ${inertLine(pattern)}`,
      ]);
    });
}

async function confirm({ yes }: { yes?: boolean }): Promise<void> {
  const changes = await call('GET /policy/changes');
  if (changes.length === 0) return printList(changes, describeChanges, 'No policy change is pending.');
  const these = count(changes.length, 'change');
  if (!yes && !canPrompt()) {
    const cause = `The config has ${these} to confirm. Read the list, then run \`whr policy confirm --yes\`.`;
    throw new WhrError('usage', [cause, ...changes.map(describeChange)].join('\n'));
  }
  if (!isJson()) print(...describeChanges(changes));
  if (!yes && (await choose(`Put ${these} in force?`, ['yes', 'no'])) === 'no') {
    note('Nothing was changed. To drop a change, undo it in config.json.');
    process.exitCode = ERROR_CODES.needs_human.exit;
    return;
  }
  printResult(await call('POST /policy/confirm', { input: { changes } }), () => [`Confirmed ${these}.`]);
}
