import type { Decision, Question } from '../lib/api/objects.ts';
import type { AnswerInput } from '../lib/api/routes.ts';
import { call } from './client.ts';
import { print } from './output.ts';
import { ask, choose } from './prompt.ts';
import { describePatch } from './views/candidate.ts';
import { describeDecision, type Review } from './views/decision.ts';
import { columns } from './views/table.ts';
import { shortSha } from './views/text.ts';

/** The candidate that a review asks about. Undefined for another kind, and for one that a newer candidate replaced. */
export async function loadReview(decision: Decision): Promise<Review | undefined> {
  if (decision.kind !== 'review') return undefined;
  const { candidate } = await call('GET /tasks/:id', { id: decision.task });
  if (candidate?.sha !== decision.sha) return undefined;
  return { candidate, diff: await call('GET /tasks/:id/diff', { id: decision.task, input: { sha: decision.sha } }) };
}

/** A number picks that option, and so do several where the question allows it. Anything else is the answer itself. */
export function resolveAnswer({ options, multiple }: Question, typed: string): string {
  const numbers = multiple ? typed.split(',') : [typed];
  const labels = numbers.map((part) => (/^\s*\d+\s*$/.test(part) ? options[Number(part) - 1]?.label : undefined));
  return labels.includes(undefined) ? typed : labels.join(', ');
}

/** Shows a Decision in full on the terminal and asks for its answer. */
export async function askDecision(decision: Decision, signal: AbortSignal): Promise<AnswerInput> {
  if (decision.kind === 'review') {
    // No choice starts like a tool's, so a `y` typed once too often cannot approve a push.
    const choice = await askReview(decision, ['push', 'reject'], signal);
    if (choice === 'push') return { option: 'approve', sha: decision.sha };
    return withText('reject', 'What should the agent change?', signal);
  }

  print('', ...describeDecision(decision, {}));
  if (decision.kind === 'tool') {
    if ((await choose('Allow it?', ['yes', 'no'], signal)) === 'yes') return { option: 'approve' };
    return withText('reject', 'Why not, for the agent (optional)?', signal);
  }
  if (decision.kind === 'question') return { answers: await askQuestions(decision.questions, signal) };

  const { options } = decision;
  print(
    ...columns(
      options.map(({ id, label }) => [id, label]),
      { indent: 4 },
    ),
  );
  const option = await choose(
    'What now?',
    options.map(({ id }) => id),
    signal,
  );
  return option === 'rework' ? withText(option, 'Instructions for the agent (optional):', signal) : { option };
}

/** Shows a review and offers its diff until one of `choices` is made. */
export async function askReview<C extends string>(
  decision: Decision & { kind: 'review' },
  choices: C[],
  signal?: AbortSignal,
): Promise<C> {
  const review = await loadReview(decision);
  print('', ...describeDecision(decision, { review }));
  for (;;) {
    const choice = await choose(`Push ${shortSha(decision.sha)}?`, [...choices, 'diff' as const], signal);
    if (choice !== 'diff') return choice;
    const input = { sha: decision.sha };
    print(...describePatch(review?.diff ?? (await call('GET /tasks/:id/diff', { id: decision.task, input }))));
  }
}

async function askQuestions(questions: Question[], signal: AbortSignal): Promise<string[]> {
  const answers: string[] = [];
  for (const [index, question] of questions.entries()) {
    const label = questions.length > 1 ? `Answer ${index + 1} of ${questions.length}` : 'Your answer';
    let typed = '';
    while (typed === '') typed = await ask(`${label} (a number, or your own words):`, { signal });
    answers.push(resolveAnswer(question, typed));
  }
  return answers;
}

async function withText(option: string, question: string, signal: AbortSignal): Promise<AnswerInput> {
  return { option, text: (await ask(question, { signal })) || undefined };
}
