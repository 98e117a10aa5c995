import { once } from 'node:events';
import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { temporaryFolder } from '../store/store.fixture.ts';
import { runProgram } from './run-program.ts';

const shell = (line, options) => runProgram('sh', ['-c', line], options);

test('a child gets the allowlist and what its caller names, and nothing else', async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv('ANTHROPIC_API_KEY', 'private');
  const { stdout } = await runProgram('env', [], { env: { NAMED: 'yes' } });
  expect(stdout.toString().match(/^\w+/gm).sort()).toEqual(['LC_ALL', 'NAMED', 'PATH']);
});

test('a failing exit is a result, with the end of stderr', async () => {
  const result = await shell('cat; yes | head -c 100000 >&2; echo last >&2; exit 3', { input: Readable.from(['in']) });
  expect(result).toMatchObject({ code: 3, stdout: Buffer.from('in'), truncated: false });
  expect([result.stderr.length, result.stderr.slice(-5)]).toEqual([8192, 'last\n']);
});

test('a secret arrives on descriptor 3, and input that is never read does no harm', async () => {
  expect((await shell('cat <&3', { secretInput: 'sesame' })).stdout.toString()).toBe('sesame');
  expect((await shell('true', { secretInput: 'sesame', input: Buffer.alloc(4_000_000) })).code).toBe(0);
});

test('output over the limit fails, or is cut if that was asked for', async () => {
  await expect(shell('yes', { maxOutputBytes: 4 })).rejects.toMatchObject({ code: 'too_large' });
  expect(await shell('yes', { maxOutputBytes: 4, truncate: true })).toMatchObject({
    stdout: Buffer.from('y\ny\n'),
    truncated: true,
  });
  expect((await shell('printf 1234', { maxOutputBytes: 4 })).truncated).toBe(false);
});

test('a program that takes too long is stopped', async () => {
  await expect(shell('sleep 600', { timeoutMs: 50 })).rejects.toMatchObject({ code: 'timeout' });
});

test('an abort ends the program and its helpers, and an earlier one starts nothing', async () => {
  const [control, output] = [new AbortController(), new PassThrough()];
  const running = shell('sleep 600 & echo $!; wait', { signal: control.signal, output });
  const helper = String(await once(output, 'data')).trim();
  control.abort(new Error('enough'));
  await expect(running).rejects.toThrow('enough');
  await expect
    .poll(async () => (await runProgram('ps', ['-o', 'stat=', '-p', helper])).stdout.toString())
    .toMatch(/^(Z|$)/);
  await expect(shell('true', { signal: control.signal })).rejects.toThrow('enough');
});

test('a helper that left the process group cannot hold up an abort', async () => {
  const [control, output] = [new AbortController(), new PassThrough()];
  const script = "console.log(child_process.spawn('sleep', ['600'], { detached: true, stdio: 'inherit' }).pid)";
  const running = runProgram(process.execPath, ['-e', script], { signal: control.signal, output });
  const helper = Number(String(await once(output, 'data')));
  onTestFinished(() => void process.kill(helper));
  control.abort(new Error('enough'));
  await expect(running).rejects.toThrow('enough');
});

test('a missing program and a missing folder are told apart', async () => {
  await expect(runProgram('whr-no-such-program', [])).rejects.toThrow(/is not installed/);
  await expect(shell('true', { cwd: join(temporaryFolder(), 'gone') })).rejects.toThrow(/gone does not exist/);
});
