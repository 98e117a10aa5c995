import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { bash, says, write } from './model.fixture.ts';
import { eventually, PACKAGE_ROOT, Product } from './product.fixture.ts';

const CTRL_C = '\x03';

let product;
let remote;

beforeAll(async () => {
  product = await Product.ready();
  remote = await product.addRepository('app');
});
afterAll(() => product?.dispose());

/** Runs `whr` on a real terminal, which `script` provides. */
function onTerminal(args, env = { NO_COLOR: '1' }) {
  const words = [process.execPath, join(PACKAGE_ROOT, 'dist/cli.js'), ...args];
  const line = `exec ${words.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ')}`;
  const child = spawn('script', ['--quiet', '--return', '--command', line, '/dev/null'], {
    env: { ...product.env, TERM: 'xterm', ...env },
  });
  onTestFinished(() => void child.kill());
  let seen = 0;
  const terminal = {
    screen: '',
    exitCode: once(child, 'close').then(([code]) => code),
    /** Waits for this text to appear after all that was waited for before. */
    async sees(text) {
      await eventually(
        () => `"${text}" in:\n${terminal.screen}`,
        () => terminal.screen.includes(text, seen),
      );
      seen = terminal.screen.indexOf(text, seen) + text.length;
    },
    async answers(question, keys) {
      await terminal.sees(question);
      child.stdin.write(keys === CTRL_C ? keys : `${keys}\r`);
    },
  };
  child.stdout.setEncoding('utf8').on('data', (text) => (terminal.screen += text));
  return terminal;
}

test('the demo says that it is scripted, asks each Decision inline and goes on until the push', async () => {
  const terminal = onTerminal(['demo']);
  await terminal.sees('The model in this demo is scripted');
  await terminal.answers('Allow it?', 'y');
  await terminal.answers('Your answer', '2');
  await terminal.sees('Check passed in');
  await terminal.answers('[push/reject/diff]', 'y');
  await terminal.answers('[push/reject/diff]', 'd');
  await terminal.sees('person === 0 ? left : 0');
  await terminal.answers('[push/reject/diff]', 'r');
  await terminal.answers('What should the agent change?', 'add a test');
  await terminal.sees('2 commits');
  await terminal.answers('[push/reject/diff]', 'p');
  expect(await terminal.exitCode).toBe(0);

  const [task] = await product.json(['ls']);
  expect(task).toMatchObject({ state: 'published', scripted: true });
  expect(terminal.screen).toContain(`Published ${task.pushed_sha.slice(0, 12)}`);
});

test('a question answered elsewhere is withdrawn, and Ctrl-C leaves the task and its Decision as they are', async () => {
  product.model.on(/ask twice/, bash('node -e 1'), bash('node -e 2'), says('Asked.'));
  const terminal = onTerminal(['run', 'ask twice', '--follow']);
  await terminal.sees('Allow it?');
  const [task] = await product.json(['ls']);
  await product.approve(task, 'tool');
  await terminal.sees('no longer needs an answer');
  await terminal.answers('Allow it?', CTRL_C);
  expect(await terminal.exitCode).toBe(130);
  expect(terminal.screen).toContain('Detached');
  expect(await product.decision(task, 'tool')).toMatchObject({ input: { command: 'node -e 2' }, status: 'open' });
});

test('a turn that changes nothing asks for the next message', async () => {
  product.model.on(/first question/, says('First answer.'));
  product.model.on(/second question/, says('Second answer.'));
  const terminal = onTerminal(['run', 'first question', '--follow']);
  await terminal.answers('Your next message', 'second question');
  await terminal.sees('Second answer.');
  await terminal.answers('Your next message', 'done');
  expect(await terminal.exitCode).toBe(0);
  expect((await product.json(['ls']))[0].state).toBe('completed');
});

test('approve without --sha shows the review, and pushes only after a yes', async () => {
  product.model.on(/write a note/, write('note.md', 'A note\n'), says('Written.'));
  const task = await product.run('app', 'write a note');
  const { id, sha } = await product.decision(task, 'review');
  const confirm = async (answer) => {
    const terminal = onTerminal(['approve', id]);
    await terminal.sees(sha);
    await terminal.sees('note.md');
    await terminal.answers('[yes/no/diff]', '');
    await terminal.answers('[yes/no/diff]', answer);
    return terminal.exitCode;
  };
  expect([await confirm('n'), (await product.show(task)).state]).toEqual([6, 'in_review']);
  expect(await confirm('y')).toBe(0);
  await product.json(['wait', task.id]);
  expect(remote.refs()[task.branch]).toBe(sha);
});

test('a change, a tool call and two hosts at once are each answered inline', async () => {
  const server = createServer((_request, response) => response.end('served'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const address = `127.0.0.1:${server.address().port}`;
  product.configure((config) =>
    Object.assign(config, { egress: { routes: { 'a.test:80': address, 'b.test:80': address } } }),
  );
  const confirming = onTerminal(['policy', 'confirm']);
  await confirming.sees('egress.routes.a.test:80');
  await confirming.answers('Put 2 changes in force?', 'n');
  expect(await confirming.exitCode).toBe(6);
  const answering = onTerminal(['answer', (await product.json(['inbox'])).find(({ kind }) => kind === 'change').id]);
  await answering.answers('Put it in force? [yes/no]', 'y');
  expect(await answering.exitCode).toBe(0);

  product.model.on(/fetch two/, bash('curl -s http://a.test/ | curl -s http://b.test/'), says('Fetched.'));
  const terminal = onTerminal(['run', 'fetch two', '--follow']);
  await terminal.sees('Why it asks');
  await terminal.sees('would allow');
  await terminal.answers('Allow it? [yes/task/always/no]', 'a');
  await terminal.sees('Allow this host?');
  const [task] = await product.json(['ls']);
  await product.until(task, ({ decisions }) => decisions.length === 2);
  await terminal.answers('[task/always/deny]', 't');
  await terminal.answers('[task/always/deny]', 'd');
  await terminal.sees('Fetched.');
  await terminal.answers('Your next message', CTRL_C);
  const hosts = await product.json(['egress', 'ls']);
  expect(hosts.map(({ verdict, scope }) => `${verdict} ${scope}`).sort()).toEqual(['allow task', 'deny task']);
  const rule = (await product.json(['policy', 'show'])).rules.find(({ source }) => source === 'repository');
  expect(await product.json(['policy', 'revoke', rule.id])).toEqual(rule);
});

test.each([
  ['', 'acceptEdits'],
  ['y', 'bypassPermissions'],
])('a new repository is offered fewer prompts, and the answer %j leaves it in %s mode', async (answer, mode) => {
  const terminal = onTerminal(['repo', 'add', remote.path, '--name', 'fresh', '--check', 'true']);
  await terminal.answers('ask only about hosts, questions and pushes?', answer);
  expect(await terminal.exitCode).toBe(0);
  expect(await product.json(['repo', 'rm', 'fresh'])).toMatchObject({ permission_mode: mode, check: 'true' });
});

test('a key is not shown as it is typed', async () => {
  const terminal = onTerminal(['key', 'set', 'anthropic']);
  await terminal.answers('it is not shown', product.key);
  expect(await terminal.exitCode).toBe(0);
  expect(terminal.screen).toContain('Stored the key');
  expect(terminal.screen).not.toContain(product.key);
});

test('exec keeps colours but drops control strings, on stdout and on stderr', async () => {
  const output = String.raw`\033[31mred\033]52;c;aGk=\007 \033Pdevice\033\\ok`;
  const terminal = onTerminal(['exec', '--', 'sh', '-c', 'printf "$0"; printf "$0" >&2', output]);
  expect(await terminal.exitCode).toBe(0);
  expect(terminal.screen).toBe('\x1b[31mred ok'.repeat(2));
});

test('a terminal gets colour unless NO_COLOR is set', async () => {
  const [coloured, plain] = [onTerminal(['status'], {}), onTerminal(['status'])];
  await Promise.all([coloured.exitCode, plain.exitCode]);
  expect([coloured, plain].map(({ screen }) => screen.includes('\x1b['))).toEqual([true, false]);
});
