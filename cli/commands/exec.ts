import type { Command } from 'commander';
import { examples } from '../arguments.ts';
import { execute } from '../execute.ts';

export function register(program: Command): void {
  program
    .command('exec')
    .summary('run one command in a fresh sandbox')
    .description('Run one command in a fresh sandbox, with its stdin, stdout, stderr and exit code.')
    .usage('[--repo <name>] -- <command...>')
    .argument('<command...>')
    .option('--repo <name>', 'start in a clone of this repository, not in an empty folder')
    .addHelpText('after', examples('whr exec -- id', 'whr exec --repo api -- npm test', 'echo hi | whr exec -- wc -c'))
    .action((argv: string[], { repo }: { repo?: string }) => execute({ argv, repository: repo }));
}
