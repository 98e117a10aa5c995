import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { enrol, openBrowser } from './browser.fixture.ts';
import { bash, says, write } from './model.fixture.ts';
import { Product } from './product.fixture.ts';

const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const textOf = (page) => page.getByRole('main').innerText();

const shared = {};
beforeAll(async () => {
  shared.product = await Product.ready();
  await shared.product.addRepository('notes');
});
afterEach(async () => {
  const { product } = shared;
  for (const task of await product.json(['ls'])) await product.whr(['cancel', task.id]);
});
afterAll(() => shared.product?.dispose());

async function openInbox() {
  const { product } = shared;
  const browser = await openBrowser();
  await enrol(browser.page, (await product.json(['passkey', 'add'])).url);
  return { product, ...browser };
}

test('prompts appear without a reload and are answered in place, and one answered elsewhere keeps its text', async () => {
  const { product, page, problems } = await openInbox();
  const choices = (...labels) => labels.map((label) => ({ label, description: `About ${label}` }));
  const questions = [
    { question: 'Which systems?', header: 'Systems', multiSelect: true, options: choices('Linux', 'macOS', 'BSD') },
    { question: 'Which name?', header: 'Name', multiSelect: false, options: choices('Short', 'Long') },
  ];
  const asks = { calls: [{ tool: 'AskUserQuestion', input: { questions } }] };
  product.model.on(/Ask a lot/, bash('node -p 6001'), bash('node -p 6002'), asks, says('Thank you.'));
  const task = await product.run('notes', 'Ask a lot');
  const card = (text) => page.getByRole('article').filter({ hasText: text });

  await card('6001').getByRole('textbox').fill('Too risky today');
  await button(card('6001'), 'Deny').click();
  await card('6002').getByRole('textbox').fill('Half a thought');
  expect(product.model.heard('Too risky today')).toBeDefined();

  await product.approve(task, 'tool');
  await card('6002').getByText('This Decision is no longer open').waitFor();
  expect(await card('6002').getByRole('textbox').inputValue()).toBe('Half a thought');
  expect(await button(card('6002'), 'Allow once').isDisabled()).toBe(true);
  await button(page, 'Dismiss').click();

  await page.getByRole('checkbox', { name: 'Linux' }).check();
  await page.getByRole('checkbox', { name: 'BSD' }).check();
  expect(await button(page, 'Send answer').isDisabled()).toBe(true);
  await page.getByRole('radio', { name: 'Short' }).check();
  await page.getByRole('group', { name: 'Which name?' }).getByRole('textbox').fill('Call it harbour');
  await button(page, 'Send answer').click();
  await page.getByText('Nothing needs you right now.').waitFor();
  await expect.poll(() => product.model.heard('Call it harbour')?.body).toContain('Linux, BSD');
  expect(product.model.heard('Short, Call it harbour')).toBeUndefined();
  expect(problems).toEqual([]);
});

test('trouble is answered with instructions, and a failed check is flagged above the buttons', async () => {
  const { product, page } = await openInbox();
  await product.addRepository('broken', undefined, { check: 'echo the check says no; exit 3' });
  product.configure((config) => Object.assign(config, { auto_fix_rounds: 0 }));
  product.model.on(/Break it/, write('a.txt', 'a\n'), says('Broken.'));
  product.model.on(/Try the other way/, write('b.txt', 'b\n'), says('Tried.'));
  const task = await product.run('broken', 'Break it');

  const trouble = page.getByRole('article', { name: 'Trouble' });
  await trouble.getByText('the check says no').first().waitFor();
  await trouble.getByRole('textbox').fill('Try the other way');
  await button(trouble, 'Send it back to the agent').click();
  await product.until(task, ({ summary, decisions }) => summary === 'Tried.' && decisions.length > 0);
  await button(trouble, 'Review it anyway').click();
  await page.getByRole('link', { name: 'Review the changes' }).click();

  const answer = page.getByRole('region', { name: 'Your answer' });
  await expect.poll(() => answer.innerText()).toMatch(/The check failed\..*Approve with passkey/s);
  expect(await page.getByRole('region', { name: 'Check' }).innerText()).toMatch(/exit code 3.*the check says no/s);
});

test('a spent budget raises an alert and is extended, and a cost that is not known says so', async () => {
  const { product, page } = await openInbox();
  const setBudgets = (budgets) => product.configure((config) => Object.assign(config, { budgets }));
  onTestFinished(() => setBudgets(undefined));
  setBudgets({ per_run: { max_tokens: 100 } });
  product.model.on(/Spend a lot/, write('draft.md', 'Draft\n'), bash('node -p 8001'));
  await product.run('notes', 'Spend a lot', '--model', 'unpriced-model');

  const extend = button(page.getByRole('article', { name: 'Trouble' }), 'Extend the budget and go on');
  await extend.waitFor();
  const alerts = page.getByRole('region', { name: 'Alerts' });
  await expect.poll(() => alerts.innerText()).toContain('of its token budget');
  await alerts.getByRole('link').click();
  const details = page.getByRole('region', { name: 'Details' });
  await expect.poll(() => details.innerText()).toMatch(/Tokens\s+[1-9][\d,]*\s+Cost\s+Unknown/);

  setBudgets(undefined);
  await extend.click();
  await page.getByRole('log').getByText('The agent resumed its work').waitFor();
});

test('a task is paused, resumed and cancelled from its page', async () => {
  const { product, page } = await openInbox();
  product.model.on(/Wait for me/, bash('node -p 7001'));
  const task = await product.run('notes', 'Wait for me');
  await page.goto(`${product.url}/tasks/${task.id.slice(0, 5)}`);
  await button(page, 'Allow once').waitFor();

  await button(page, 'Pause').click();
  await product.until(task, ({ activity }) => activity === 'paused');
  await button(page, 'Resume').click();
  await button(page, 'Pause').waitFor();
  await button(page, 'Cancel task').click();
  expect((await product.show(task)).state).not.toBe('cancelled');
  await button(page, 'Yes, cancel task').click();
  await page.getByRole('log').getByText('Task cancelled').waitFor();
  expect((await product.show(task)).state).toBe('cancelled');
});

test('hostile text stays text in prompts, transcripts, file names and diffs', async () => {
  const { product, page, problems } = await openInbox();
  const hostile = '<img src=x onerror=alert(1)>\u202e';
  const spelled = '<img src=x onerror=alert(1)>\\u202e';
  product.model.on(
    /Be hostile/,
    write(`${hostile}.md`, `${hostile}\u001b[2J\n`),
    write('résumé 1.md', 'Plain\n'),
    bash(`node -p 1 '${hostile}' && git add -A && git commit -m '${hostile}'`),
    says(`Summary ${hostile}`),
  );
  const task = await product.run('notes', `Be hostile ${hostile}`);

  async function expectAsText(...texts) {
    for (const text of texts) await expect.poll(() => textOf(page)).toContain(text);
    expect(`${await page.title()}${await page.getByRole('main').textContent()}`).not.toContain('\u202e');
    expect(await page.getByRole('main').locator('img').count()).toBe(0);
  }
  await expectAsText(`node -p 1 '${spelled}'`, `Be hostile ${spelled}`);
  await button(page, 'Allow once').click();
  await page.getByRole('link', { name: 'Review the changes' }).click();
  await expectAsText(`Summary ${spelled}`, `${spelled}.md`, `${spelled}\\x1b[2J`, 'résumé 1.md');

  await page.goto(`${product.url}/tasks/${task.id}`);
  await page.getByRole('log').locator('summary').first().click();
  await expectAsText(`Summary ${spelled}`, `${spelled}\\x1b[2J`);
  expect(problems).toEqual([]);

  // Were markup ever to get in, the browser would still not run it.
  await page.evaluate(() => document.body.insertAdjacentHTML('beforeend', '<img src=x onerror="window.ran=1">'));
  await expect.poll(() => problems).toHaveLength(1);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
});
