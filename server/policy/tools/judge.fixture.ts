import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { RepositoryConfig } from '../../config/schema.ts';
import { openLedger } from '../../tasks/ledger.fixture.ts';
import { actionInForce } from '../in-force.ts';
import { Judge } from './judge.ts';

const GRAMMAR = join(import.meta.dirname, '../../../node_modules/tree-sitter-bash/tree-sitter-bash.wasm');

/** A judge on real tables, for one repository with these settings and a task with a live run. */
export async function openJudge(settings = {}, grammarFile = GRAMMAR) {
  const { ledger, id, run } = openLedger();
  const repository = RepositoryConfig.parse({ name: 'app', url: '/srv/app.git', ...settings });
  const logged = [];
  const judge = await Judge.open({
    ledger,
    repositories: { get: () => repository },
    grammarFile,
    actionVerdict: (action, _name, task) => actionInForce(action, repository, task).verdict,
    modeOf: (_name, task) => task?.mode ?? repository.permission_mode ?? 'acceptEdits',
    log: (message) => logged.push(message),
  });
  const explain = (line, mode) => judge.explain({ line, repository, task: ledger.tasks.get(id), mode });
  return { ledger, id, run, repository, judge, logged, explain };
}

/** Runs what a guest would run, on this machine. */
export const localGuest = {
  async run({ argv: [program, ...args], cwd, env }, { stdin, stdout, stderr }) {
    const child = spawn(program, args, { cwd, env });
    stdin.pipe(child.stdin.on('error', () => {}));
    child.stdout.pipe(stdout, { end: false });
    child.stderr.pipe(stderr, { end: false });
    return (await once(child, 'close'))[0];
  },
};
