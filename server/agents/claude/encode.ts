import { z } from 'zod';
import type { AgentAnswer, AgentRequest } from '../agent.ts';

export const QuestionInput = z.object({
  questions: z
    .array(
      z.object({
        question: z.string(),
        multiSelect: z.boolean().default(false),
        options: z
          .array(z.object({ label: z.string(), description: z.string().default('') }))
          .max(32)
          .default([]),
      }),
    )
    .min(1)
    .max(16),
});

export function encodeMessage(id: string, text: string): string {
  // A leading slash would be taken for one of Claude Code's own commands and never reach the model.
  const content = /^\s*\//.test(text) ? `Message: ${text}` : text;
  return JSON.stringify({ type: 'user', uuid: id, message: { role: 'user', content } });
}

export function encodeAnswer({ id, input }: AgentRequest, answer: AgentAnswer): string {
  const response = answer.allow
    ? { behavior: 'allow', ...(answer.answers && { updatedInput: withAnswers(input, answer.answers) }) }
    : { behavior: 'deny', message: answer.reason };
  return JSON.stringify({ type: 'control_response', response: { subtype: 'success', request_id: id, response } });
}

export function encodeRefusal(id: string): string {
  const response = { subtype: 'error', request_id: id, error: 'The supervisor does not support this request.' };
  return JSON.stringify({ type: 'control_response', response });
}

function withAnswers(input: Record<string, unknown>, answers: string[]) {
  const { questions } = QuestionInput.parse(input);
  return { ...input, answers: Object.fromEntries(questions.map(({ question }, index) => [question, answers[index]])) };
}
