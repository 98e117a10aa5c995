import { type Command, Option } from 'commander';
import { id } from './arguments.ts';
import { call } from './client.ts';
import { inferRepository } from './infer-repository.ts';

export interface ScopeOptions {
  repo?: string;
  task?: string;
}

export const INFERRED = "(default: the current folder's, or the only one)";

/** Adds `--repo` and `--task`. A task stands for its repository too, so only one of them may be given. */
export function withScope(command: Command, repo: string, task: string): Command {
  return command
    .addOption(new Option('--repo <name>', repo).argParser(id).conflicts('task'))
    .option('--task <task>', task, id);
}

/** For a command that covers everything unless it is narrowed. */
export const givenScope = ({ repo, task }: ScopeOptions) => ({ repository: repo, task });

/** For a command that needs a repository. If none is found here, the supervisor takes the only one or asks for one. */
export async function inferredScope(options: ScopeOptions) {
  if (options.repo !== undefined || options.task !== undefined) return givenScope(options);
  return givenScope({ repo: inferRepository(process.cwd(), await call('GET /repositories')) });
}
