import { type Command, Option } from 'commander';
import type { Task } from '../../lib/api/objects.ts';
import { inertJson } from '../../lib/inert.ts';
import { PERMISSION_MODES, type PermissionMode } from '../../lib/policy.ts';
import { examples, textOrStdin } from '../arguments.ts';
import { call } from '../client.ts';
import { follow } from '../follow.ts';
import { inferRepository } from '../infer-repository.ts';
import { isJson, note, print, printResult } from '../output.ts';
import { commandList } from '../views/table.ts';
import { describeTask } from '../views/task.ts';
import { bold } from '../views/text.ts';

interface RunOptions {
  repo?: string;
  agent?: string;
  model?: string;
  mode?: PermissionMode;
  follow?: boolean;
}

export function register(program: Command): void {
  program
    .command('demo')
    .summary('see the whole loop on a sample, with a scripted model')
    .description(
      'Run the real agent in a real sandbox on a sample repository. The model is a script, so no key is needed.',
    )
    .action(demo);

  program
    .command('run')
    .summary('give an agent a task')
    .description('Give an agent a task. It works in a sandbox, and nothing is pushed until you approve the commit.')
    .argument('<prompt>', 'what to do; - reads it from stdin')
    .option('--repo <name>', "the repository (default: the current folder's, or the only one)")
    .option('--agent <name>', 'the agent to run')
    .option('--model <name>', 'the model that the agent uses')
    .addOption(new Option('--mode <mode>', 'what the agent may do unasked').choices(PERMISSION_MODES))
    .option('-f, --follow', 'show the work as it happens and, on a terminal, answer its Decisions')
    .addHelpText('after', examples('whr run "fix the failing test" --follow', 'whr run - --repo api < task.md'))
    .action(run);
}

async function run(argument: string, options: RunOptions): Promise<void> {
  const { agent, model, mode } = options;
  const prompt = await textOrStdin(argument, 'prompt');
  const repository = options.repo ?? inferRepository(process.cwd(), await call('GET /repositories'));
  const task = await call('POST /tasks', { input: { prompt, repository, agent, model, mode } });
  if (options.follow) {
    await introduceAndFollow(task);
    return;
  }
  const next = commandList([
    [`whr logs ${task.id} -f`, 'watch it work'],
    [`whr wait ${task.id}`, 'return when it needs you or has ended'],
  ]);
  printResult(task, describeTask, ['', ...next]);
}

async function demo(): Promise<void> {
  const task = await call('POST /demo');
  note(
    `${bold('The model in this demo is scripted:')} its replies are fixed, and no AI service is called.`,
    'The agent, its sandbox, the check and the signed push to a local sample repository are real.',
    '',
  );
  const { state } = await introduceAndFollow(task);
  if (state !== 'published' || isJson()) return;
  note(
    '',
    'Now with a real model, on a repository of your own:',
    ...commandList([
      ['whr repo add <url|path>', 'add the repository'],
      ['whr key set anthropic', 'store your API key'],
      ['whr run "<prompt>" --follow', 'put an agent to work'],
    ]),
  );
}

function introduceAndFollow(task: Task): Promise<Task> {
  print(...(isJson() ? [inertJson(task)] : [...describeTask(task), '']));
  return follow(task.id);
}
