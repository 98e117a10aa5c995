import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { replyWith } from '../server/budgets/prices.fixture.ts';
import { bash, says, write } from './model.fixture.ts';
import { Product } from './product.fixture.ts';
import { sandboxProcesses } from './sandbox.fixture.ts';

const HANG = 'tail -f README.md';
const ASKED = 'touch asked';

let whr;
const configure = (settings) => whr.configure((config) => Object.assign(config, settings));
const idleAfter = (task, count) =>
  whr.until(task, ({ runs, activity }) => runs.length === count && activity === 'awaiting_message');
const eventsOf = async (task, wanted) =>
  (await whr.events(task)).filter(({ type }) => type === wanted).map(({ data }) => data);

beforeAll(async () => {
  whr = await Product.ready();
  await whr.addRepository('app', undefined, { allowed_commands: [HANG], asked_commands: [ASKED] });
  whr.model.on(/just talk/, says('Talk.'));
});
afterEach(() => configure({ budgets: undefined, max_concurrent_runs: undefined }));
afterAll(() => whr?.dispose());

test.each([
  ['token', { max_tokens: 100 }],
  ['cost', { max_cost_usd: 0.001 }],
  ['time', { max_minutes: 0.02 }],
])('a run is warned, stops at its %s budget, and goes on when that is extended', async (what, per_run) => {
  configure({ budgets: { per_run } });
  whr.model.on(new RegExp(`spend ${what}`), write('draft.md', 'x\n'), bash(HANG));
  const task = await whr.run('app', `spend ${what}`);
  const trouble = await whr.decision(task, 'trouble');
  expect(trouble).toMatchObject({ cause: 'run_budget', title: `The run used up its ${what} budget` });
  expect(await eventsOf(task, 'alert')).toEqual([
    { kind: 'budget', message: expect.stringContaining(`80% of its ${what} budget`) },
  ]);
  await expect.poll(() => sandboxProcesses(whr, task)).toEqual([]);

  configure({ budgets: undefined });
  whr.model.on(new RegExp(`spend ${what}`), write('more.md', 'x\n'), says('Done.'));
  await whr.json(['answer', trouble.id, 'extend']);
  await whr.decision(task, 'review');
});

test("a task's budget spans its runs, and a message does not lift it", async () => {
  const task = await whr.run('app', 'just talk');
  const [{ tokens }] = (await idleAfter(task, 1)).runs;
  configure({ budgets: { per_task: { max_tokens: Math.round(tokens * 1.5) } } });
  await whr.json(['say', task.id, 'just talk again']);
  await idleAfter(task, 2);

  await whr.json(['say', task.id, 'just talk a third time']);
  const first = await whr.decision(task, 'trouble');
  await whr.json(['say', task.id, 'just talk, please']);
  const second = await whr.decision(task, 'trouble');
  expect(second).toMatchObject({ title: 'The task used up its token budget', id: expect.not.stringMatching(first.id) });
  expect(whr.model.heard('a third time')).toBeUndefined();

  await whr.json(['answer', second.id, 'extend']);
  const { runs } = await idleAfter(task, 3);
  const total = (field) => runs.reduce((sum, run) => sum + run[field], 0);
  expect(total('cost_usd')).toBeGreaterThan(0);
  expect(await whr.json(['usage'])).toContainEqual(
    expect.objectContaining({ key: task.id, tokens: total('tokens'), cost_usd: expect.closeTo(total('cost_usd'), 9) }),
  );
});

test("a model without a price costs an unknown amount, and stops by the agent's own estimate", async () => {
  configure({ budgets: { per_run: { max_cost_usd: 0.001 } } });
  whr.model.on(/unpriced work/, write('draft.md', 'x\n'), bash(HANG));
  const task = await whr.run('app', 'unpriced work', '--model', 'made-up-model');
  expect(await whr.decision(task, 'trouble')).toMatchObject({ cause: 'run_budget' });
  expect((await whr.show(task)).runs).toMatchObject([{ cost_usd: null }]);
  expect((await eventsOf(task, 'notice')).filter(({ text }) => text.includes('No price is known'))).toHaveLength(1);
  expect((await whr.whr(['usage'])).stdout).toMatch(new RegExp(`${task.id}.*unknown`));
});

test('a reply that is cut by a pause is counted', async () => {
  const [start] = replyWith('claude-opus-5-6', { input_tokens: 250_000, output_tokens: 0 }).split('\n\n');
  const sent = new Promise((resolve) => {
    whr.model.intercept = (response) => {
      whr.model.intercept = undefined;
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(`${start}\n\n`, resolve);
      return true;
    };
  });
  const task = await whr.run('app', 'be cut off');
  await sent;
  await whr.json(['pause', task.id]);
  await expect.poll(async () => (await whr.show(task)).runs).toMatchObject([{ tokens: 250_000, cost_usd: 1 }]);
});

test('runs queue under the cap, and one that waits for a human leaves its slot to the next', async () => {
  configure({ max_concurrent_runs: 1 });
  whr.model.on(/ask first/, bash(ASKED), says('Done.'));
  whr.model.on(/keep busy/, bash(HANG));
  const isQueued = ({ activity }) => activity === 'awaiting_slot';
  const asking = await whr.run('app', 'ask first');
  const decision = await whr.decision(asking, 'tool');
  const busy = await whr.run('app', 'keep busy');
  await expect.poll(() => whr.model.heard('keep busy')).toBeDefined();
  const last = await whr.run('app', 'just talk last');
  expect(await whr.until(last, isQueued)).toMatchObject({ state: 'queued', runs: [] });

  await whr.json(['approve', decision.id]);
  await whr.until(asking, isQueued);
  expect(await eventsOf(asking, 'agent.tool_result')).toEqual([]);
  const before = whr.model.requests.length;
  await whr.json(['cancel', busy.id]);
  await idleAfter(last, 1);
  expect(whr.model.requests[before].body).toContain('ask first');
  await whr.decision(asking, 'review');
});
