import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';

const BINARY = join(import.meta.dirname, '../../.cache/claude-code/claude');

/** A streamed reply that says one word and reports this usage. */
export function replyWith(model, usage) {
  return [
    { type: 'message_start', message: { id: `msg_${Math.random()}`, role: 'assistant', model, content: [], usage } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'Yes.' } },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { output_tokens: usage.output_tokens } },
    { type: 'message_stop' },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join('');
}

/** Gives the pinned Claude Code one turn for each usage. Returns the model that it asked for, and what it charged for each. */
export async function chargedByClaudeCode(choice, usages) {
  const turns = [];
  let model;
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(404).end();
    ({ model } = await json(request));
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(replyWith(model, usages[turns.length]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const home = mkdtempSync(join(tmpdir(), 'whr-'));
  const flags = ['--print', '--verbose', '--input-format', 'stream-json', '--output-format', 'stream-json'];
  const agent = spawn(
    BINARY,
    [...flags, '--setting-sources', '', '--tools', '', ...(choice ? ['--model', choice] : [])],
    {
      cwd: home,
      stdio: ['pipe', 'pipe', 'ignore'],
      env: {
        HOME: home,
        TMPDIR: home,
        ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`,
        ANTHROPIC_API_KEY: 'made-up',
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        DISABLE_AUTOUPDATER: '1',
        DISABLE_AUTO_COMPACT: '1',
      },
    },
  );
  const closed = once(agent, 'close');
  const ask = () =>
    agent.stdin.write(`${JSON.stringify({ type: 'user', message: { role: 'user', content: 'Go' } })}\n`);
  try {
    ask();
    for await (const line of createInterface(agent.stdout)) {
      const message = JSON.parse(line);
      if (message.type !== 'result') continue;
      turns.push(Object.values(message.model_usage_since_last_result ?? {})[0]);
      if (turns.length === usages.length) break;
      ask();
    }
    return { model, turns };
  } finally {
    agent.kill('SIGKILL');
    await closed;
    server.close().closeAllConnections();
    rmSync(home, { recursive: true, force: true });
  }
}
