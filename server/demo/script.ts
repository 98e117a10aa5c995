import { INSIDE } from '../runtimes/runtime.ts';
import { splitBill } from './sample.ts';
import type { Heard, Reply, Scene } from './scripted-model.ts';

export const DEMO_PROMPT = 'Fix the failing test in split-bill';

const SOURCE = `${INSIDE.clone}/split-bill.js`;
const SPREAD = 'Spread them';
const FIRST_PAYS = 'The first person';

const COMMIT_FIX = 'git commit --all --message "Hand out the cents that are left over"';
const COMMIT_TEST = 'git add --all && git commit --message "Test that the shares always add up"';

/** The default rules would allow this too. The demo asks about it, to show a prompt. */
export const DEMO_ASKED_COMMANDS = ['node --test'];

const call = (text: string, tool: string, input: Record<string, unknown>): Reply => ({
  text,
  calls: [{ tool, input }],
});

const firstPays = ({ results }: Heard) => results.some(({ text }) => text.includes(`"${FIRST_PAYS}"`));

const fix = (heard: Heard) =>
  splitBill(`  const share = Math.floor(cents / people);
  const left = cents % people;
  return Array.from({ length: people }, (_, person) => share + (${firstPays(heard) ? 'person === 0 ? left : 0' : 'person < left ? 1 : 0'}));`);

const SECOND_TEST = `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { splitBill } from './split-bill.js';

test('the shares add up for any bill', () => {
  for (let cents = 0; cents < 500; cents++) {
    assert.equal(splitBill(cents, 7).reduce((sum, share) => sum + share), cents);
  }
});
`;

/** What the demo's stand-in for a model says. The agent, its tools and the sandbox that act on it are real. */
export const DEMO_SCRIPT: Scene[] = [
  {
    on: /asks for changes:/,
    steps: [
      call('As a script I cannot understand your comment, so I will add the test that I always add.', 'Write', {
        file_path: `${INSIDE.clone}/totals.test.js`,
        content: SECOND_TEST,
      }),
      call('', 'Bash', { command: COMMIT_TEST, description: 'Commit the test' }),
      { text: 'I added a test that the shares add up for any bill. A real model would have done what you asked.' },
    ],
  },
  {
    on: new RegExp(DEMO_PROMPT),
    steps: [
      call('I am a scripted model, not a real one. First I will run the tests.', 'Bash', {
        command: 'node --test',
        description: 'Run the tests',
      }),
      call('Now the code behind the failing test.', 'Read', { file_path: SOURCE }),
      call('Each share is rounded down, so up to two cents go missing between three people.', 'AskUserQuestion', {
        questions: [
          {
            question: 'Who pays the cents that are left over?',
            header: 'Rounding',
            multiSelect: false,
            options: [
              { label: SPREAD, description: 'One more cent each, until none is left' },
              { label: FIRST_PAYS, description: 'One person pays all of them' },
            ],
          },
        ],
      }),
      (heard) => call('', 'Write', { file_path: SOURCE, content: fix(heard) }),
      call('', 'Bash', { command: COMMIT_FIX, description: 'Commit the fix' }),
      (heard) => ({
        text: `splitBill lost the cents that were left over. ${firstPays(heard) ? 'The first person now pays them.' : 'They are now spread, one for each person.'}`,
      }),
    ],
  },
];
