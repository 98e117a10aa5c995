import { Argument, type Command } from 'commander';
import { PERMISSION_MODES, type PermissionMode } from '../../lib/policy.ts';
import { examples, id, textOrStdin } from '../arguments.ts';
import { call } from '../client.ts';
import { printResult } from '../output.ts';

const VERBS = [
  ['pause', 'hold a task where it is', (id: string) => `Paused task ${id}. Go on with \`whr resume ${id}\`.`],
  ['resume', 'let a paused task go on', (id: string) => `Resumed task ${id}.`],
  ['cancel', 'end a task without pushing anything more', (id: string) => `Cancelled task ${id}.`],
  ['done', 'end a task that has nothing left to do', (id: string) => `Completed task ${id}.`],
] as const;

export function register(program: Command): void {
  program
    .command('say')
    .description('send the agent a message')
    .argument('<task>', "the task's id", id)
    .argument('<text>', 'the message; - reads it from stdin')
    .addHelpText('after', examples('whr say 4k2m "leave the public API as it is"'))
    .action(async (id: string, argument: string) => {
      const input = { text: await textOrStdin(argument, 'message') };
      printResult(await call('POST /tasks/:id/messages', { id, input }), (task) => [
        task.activity === 'paused'
          ? `Task ${task.id} is paused, and hears this after \`whr resume ${task.id}\`.`
          : `Sent to task ${task.id}.`,
      ]);
    });

  program
    .command('mode')
    .description("change what a task's agent may do unasked")
    .argument('<task>', "the task's id", id)
    .addArgument(new Argument('<mode>', 'the permission mode').choices(PERMISSION_MODES))
    .addHelpText('after', examples('whr mode 4k2m acceptEdits'))
    .action(async (id: string, mode: PermissionMode) => {
      printResult(await call('POST /tasks/:id/mode', { id, input: { mode } }), (task) => [
        `Task ${task.id} is in ${task.mode} mode.`,
      ]);
    });

  for (const [verb, description, confirm] of VERBS) {
    program
      .command(verb)
      .description(description)
      .argument('<task>', "the task's id", id)
      .action(async (id: string) => {
        printResult(await call(`POST /tasks/:id/${verb}`, { id }), (task) => [confirm(task.id)]);
      });
  }
}
