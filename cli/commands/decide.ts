import type { Command } from 'commander';
import type { Decision } from '../../lib/api/objects.ts';
import type { AnswerInput } from '../../lib/api/routes.ts';
import { ERROR_CODES, WhrError } from '../../lib/errors.ts';
import { inertLine } from '../../lib/inert.ts';
import { askReview, loadReview, resolveAnswer } from '../answering.ts';
import { examples, id } from '../arguments.ts';
import { call } from '../client.ts';
import { isJson, note, printList, printResult } from '../output.ts';
import { canPrompt } from '../prompt.ts';
import { answerCommands, describeAnswers, describeDecision, outcomeOf } from '../views/decision.ts';
import { table } from '../views/table.ts';
import { ago, count, plain, shorten, shortSha, yellow } from '../views/text.ts';

export function register(program: Command): void {
  const onDecision = (name: string) => program.command(name).argument('<decision>', 'its id, from `whr inbox`', id);

  program
    .command('inbox')
    .description('show the Decisions that wait for you')
    .argument('[decision]', 'show this one in full', id)
    .option('--all', 'list the latest Decisions, closed ones too')
    .action(inbox);

  onDecision('approve')
    .description('allow a tool call, or push a reviewed commit')
    .option('--sha <sha>', 'the commit that you reviewed; without it, a terminal shows the review and asks')
    .addHelpText('after', examples('whr approve 7d3x', 'whr approve 9qfe --sha 3f1c9a27be04'))
    .action(approve);

  onDecision('reject')
    .description('deny a tool call, send a review back, or give up after trouble')
    .option('--reason <text>', 'what the agent should do instead')
    .addHelpText('after', examples('whr reject 9qfe --reason "add a test for the empty list"'))
    .action(async (id: string, { reason }: { reason?: string }) => {
      const decision = await call('GET /decisions/:id', { id });
      await submit(decision, { option: decision.kind === 'trouble' ? 'cancel' : 'reject', text: reason });
    });

  onDecision('answer')
    .description('answer a question, or choose an option')
    .argument('<option|text...>', "an option's id; for questions, one number or text each")
    .option('--reason <text>', 'more for the agent to read')
    .addHelpText('after', examples('whr answer 7d3x 2', 'whr answer 7d3x "use SQLite" 1,3', 'whr answer 2hc8 retry'))
    .action(async (id: string, words: string[], { reason }: { reason?: string }) => {
      const decision = await call('GET /decisions/:id', { id });
      await submit(decision, { ...toAnswer(decision, words), text: reason });
    });
}

async function inbox(id: string | undefined, { all }: { all?: boolean }): Promise<void> {
  if (id !== undefined) {
    const decision = await call('GET /decisions/:id', { id });
    const lines = await describeAll([decision], false);
    printResult(decision, () => lines);
  } else if (all) {
    printList(
      await call('GET /decisions', { input: { all: 'true' } }),
      listDecisions,
      'There has been no Decision yet.',
    );
  } else {
    const decisions = await call('GET /decisions', { input: { limit: 1000 } });
    const lines = await describeAll(decisions, true);
    printList(decisions, () => lines, 'Nothing waits for you.');
  }
}

async function describeAll(decisions: Decision[], brief: boolean): Promise<string[]> {
  const lines: string[] = [];
  for (const decision of isJson() ? [] : decisions) {
    const review = decision.status === 'open' ? await loadReview(decision) : undefined;
    const shown = describeDecision(decision, { review, brief });
    const isCut = brief && shown.join() !== describeDecision(decision, { review }).join();
    const whole = isCut ? [yellow(`  Read all of it first: whr inbox ${decision.id}`)] : [];
    lines.push('', ...shown, ...whole, '', ...describeAnswers(decision));
  }
  return lines.slice(1);
}

function listDecisions(decisions: Decision[]): string[] {
  return table(
    ['DECISION', 'KIND', 'TASK', 'OPENED', 'OUTCOME', 'TITLE'],
    decisions.map((decision) => [
      decision.id,
      decision.kind,
      decision.task,
      ago(decision.created_at),
      [shorten(outcomeOf(decision), 24), decision.status === 'open' ? yellow : plain],
      decision.title,
    ]),
    { fit: true },
  );
}

async function approve(id: string, { sha }: { sha?: string }): Promise<void> {
  const decision = await call('GET /decisions/:id', { id });
  // The supervisor says what became of a closed one.
  if (decision.status !== 'open') return submit(decision, { option: 'approve', sha });
  if (decision.kind === 'question' || decision.kind === 'trouble') {
    throw misuse(decision, `Decision ${decision.id} is not a yes or no.`);
  }
  if (decision.kind === 'tool' || sha !== undefined) return submit(decision, { option: 'approve', sha });

  if (!canPrompt()) throw misuse(decision, 'An approval is for one commit, so name it with --sha.');
  if ((await askReview(decision, ['yes', 'no'])) === 'yes') {
    return submit(decision, { option: 'approve', sha: decision.sha });
  }
  note('Nothing was pushed. The review stays open.');
  process.exitCode = ERROR_CODES.needs_human.exit;
}

function toAnswer(decision: Decision, words: string[]): AnswerInput {
  if (decision.kind !== 'question') {
    if (words.length > 1) throw misuse(decision, 'Give one option, and any text with --reason.');
    return { option: words[0] };
  }
  const { questions } = decision;
  if (words.length !== questions.length) {
    const asked = count(questions.length, 'question');
    throw misuse(decision, `Decision ${decision.id} has ${asked}. Give one answer for each, with text in quotes.`);
  }
  return { answers: questions.map((question, index) => resolveAnswer(question, words[index] ?? '')) };
}

function misuse(decision: Decision, cause: string): WhrError {
  const commands = answerCommands(decision).map(([command]) => command);
  return new WhrError('usage', [`${cause} You can run:`, ...commands].join('\n'));
}

async function submit({ id }: Decision, input: AnswerInput): Promise<void> {
  const answered = await call('POST /decisions/:id/answer', { id, input });
  const outcome =
    answered.kind === 'review' && input.option === 'approve'
      ? `Approved ${shortSha(answered.sha)} for ${answered.branch}.`
      : `Answered ${id}: ${input.answers?.join('; ') ?? input.option}.`;
  const next =
    input.option === 'cancel' ? [] : [`\`whr wait ${answered.task}\` returns when it needs you or has ended.`];
  printResult(answered, () => [inertLine(outcome)], next);
}
