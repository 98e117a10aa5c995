import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { LIMITS } from './limits.ts';
import { readSecretFile } from './secret-file.ts';

function secretFile(content = 'secret', mode = 0o600) {
  const path = join(mkdtempSync(join(tmpdir(), 'whr-')), 'secret');
  onTestFinished(() => rmSync(dirname(path), { recursive: true }));
  writeFileSync(path, content);
  chmodSync(path, mode);
  return path;
}

test('a private file is read without its byte-order mark and line end', () => {
  expect(readSecretFile(secretFile('\ufeffsecret\r\n', 0o400))).toBe('secret');
});

test.each([0o640, 0o620, 0o610, 0o604, 0o602, 0o601])('a file that is open to others is refused (%#)', (mode) => {
  expect(() => readSecretFile(secretFile('secret', mode))).toThrow(/chmod 600/);
});

test("another user's file is refused", () => {
  const path = secretFile();
  const other = process.getuid() + 1;
  const getuid = vi.spyOn(process, 'getuid').mockReturnValue(other);
  onTestFinished(() => getuid.mockRestore());
  expect(() => readSecretFile(path)).toThrow(/belongs to another user/);
});

test('a link, a folder, a pipe, a large file and a missing one are each refused by name', () => {
  const path = secretFile();
  symlinkSync(path, `${path}.link`);
  execFileSync('mkfifo', ['-m', '600', `${path}.pipe`]);
  expect(() => readSecretFile(`${path}.link`)).toThrow(/symbolic link/);
  for (const other of [dirname(path), `${path}.pipe`])
    expect(() => readSecretFile(other)).toThrow(/not a regular file/);
  expect(() => readSecretFile(secretFile('x'.repeat(LIMITS.secretBytes + 1)))).toThrow(/over 16 KiB/);
  expect(() => readSecretFile(`${path}.none`)).toThrow(expect.objectContaining({ code: 'not_found' }));
});
