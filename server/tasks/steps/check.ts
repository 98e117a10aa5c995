import type { CheckResult, SecretFinding } from '../../../lib/api/objects.ts';
import { isWhrError } from '../../../lib/errors.ts';
import type { ServedSandbox } from '../../egress/egress.ts';
import { INSIDE } from '../../runtimes/runtime.ts';
import { shellLine, Tail } from '../../sandboxes/commands.ts';
import type { TaskRow } from '../task-state.ts';
import { advance } from '../transitions.ts';
import { Trouble } from '../trouble.ts';
import { offerForReview } from './review.ts';
import { cloneOf, filled, record, type Services, type StepFunction } from './step.ts';

/** Runs the repository's check on the candidate, and offers it for review if that and the secret scan are clean. */
export const check: StepFunction = async (services, task, signal) => {
  const { ledger } = services;
  const candidate = ledger.candidates.get(task.id, filled(task.workSha));
  const result = await runCheck(services, task, candidate.sha, signal);
  if (!result) return;
  const trouble = secretTrouble(candidate.secrets) ?? checkTrouble(result);

  record(services, signal, () => {
    const { status, exit_code } = result;
    ledger.candidates.update(candidate, { check: result });
    ledger.events.audit('check.finished', 'supervisor', { sha: candidate.sha, status, exit_code }, task.id);
    if (!trouble && advance(ledger, task.id, 'review') === 'review') offerForReview(services, task);
  });
  if (trouble) throw trouble;
};

/**
 * In a fresh sandbox made from the supervisor's copy, so nothing that the agent left behind can affect it. A check that
 * failed for lack of an answer about a host has no result: it runs again after that answer.
 */
async function runCheck(
  services: Services,
  task: TaskRow,
  sha: string,
  signal: AbortSignal,
): Promise<CheckResult | undefined> {
  const { sandboxes, repositories, ledger, egress } = services;
  const { setup, check: command, env } = repositories.get(task.repository);
  if (!command) return { status: 'none', command: null, exit_code: null, output: '', duration_ms: 0 };

  const started = performance.now();
  const tail = new Tail();
  let gate: ServedSandbox | undefined;
  let code: number | null = null;
  /** The line that ran last, which is the set-up if that failed. */
  let last = command;
  try {
    code = await sandboxes.withScratch(signal, async (guest, { id, pauseClock }) => {
      await cloneOf(services, task, guest, filled(task.targetSha), signal).create(sha);
      let running: string | null = null;
      const user = { sandbox: id, task: task.id, repository: task.repository };
      gate = egress.serve(guest, { ...user, during: () => running, waiting: pauseClock });
      const run = (name: string, line: string) => {
        running = `${name}: ${line}`;
        last = line;
        const spec = { argv: shellLine(line), cwd: INSIDE.clone, env: sandboxes.environment(env) };
        return guest.run(spec, { stdout: tail, stderr: tail });
      };
      return (setup && (await run('Set-up', setup))) || run('Check', command);
    });
  } catch (error) {
    // Running out of time, or bringing its sandbox down, is the check's own failure.
    if (!gate || signal.aborted || !isWhrError(error)) throw error;
    tail.write(`\n${error.message}\n`);
  }
  if (code !== 0 && gate?.holdTaskForAnswers()) return undefined;
  const status = code === 0 ? 'passed' : 'failed';
  return {
    status,
    command: last,
    exit_code: code,
    output: tail.text(ledger.redactor),
    duration_ms: Math.round(performance.now() - started),
  };
}

function checkTrouble({ status, command, exit_code, output }: CheckResult): Trouble | undefined {
  if (status !== 'failed') return undefined;
  const ending = exit_code === null ? 'did not finish' : `exited with ${exit_code}`;
  return new Trouble('check', 'The check failed', `${command} ${ending}:\n${output.slice(-16_384)}`.trimEnd());
}

function secretTrouble(findings: SecretFinding[]): Trouble | undefined {
  if (findings.length === 0) return undefined;
  const places = findings.map(
    ({ kind, path, commit }) => `${kind}: ${path ?? 'the message'}, in commit ${commit.slice(0, 12)}`,
  );
  const detail = `${places.join('\n')}\n\nA later commit does not take it out of history: those commits must be rewritten.`;
  return new Trouble('secret', 'The commits seem to hold a secret', detail);
}
