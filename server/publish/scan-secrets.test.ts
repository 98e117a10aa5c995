import { expect, test } from 'vitest';
import { fakeKey } from '../git/git.fixture.ts';
import { openProject } from './publish.fixture.ts';
import { MAX_FINDINGS, WINDOW_BYTES } from './scan-secrets.ts';

const kind = 'GitHub token';
const pathsOf = ({ secrets }) => secrets.map(({ path }) => path);

test('finds secrets in messages, names, binary files and files that a later commit deletes, and repeats none', async () => {
  const { agent, prepare, redactor } = await openProject();
  redactor.remember('the-model-key-itself');
  agent.commit({ '.env': fakeKey(), [`keys/${fakeKey('B')}`]: '' }, `Use ${fakeKey('C')}`);
  agent.commit({ '.env': null, [`keys/${fakeKey('B')}`]: null, data: `\0${btoa('the-model-key-itself')}` });
  const prepared = await prepare();
  const [first, second] = prepared.commits.map(({ sha }) => sha);
  expect(prepared.secrets).toEqual([
    { kind, commit: first, path: null },
    { kind, commit: first, path: '.env' },
    { kind, commit: first, path: 'keys/[redacted]' },
    { kind: "one of the supervisor's secrets", commit: second, path: 'data' },
  ]);
  expect(JSON.stringify(prepared)).not.toContain('ghp_');
});

test('ignores only what the target already has at that path', async () => {
  const old = `${fakeKey()}\n`;
  const { agent, prepare } = await openProject({ edited: old, extended: old, moved: old });
  agent.git('mv', 'moved', 'renamed');
  agent.commit({ edited: `${old}more\n`, extended: old + fakeKey('B'), copied: `copy ${old}` });
  expect(pathsOf(await prepare())).toEqual(['copied', 'extended']);
});

test('finds a secret that only a merge adds', async () => {
  const { agent, prepare, targetSha } = await openProject();
  const side = agent.commit({ a: '1' });
  agent.git('reset', '-q', '--hard', targetSha);
  agent.commit({ b: '1' });
  agent.git('merge', '--no-commit', side);
  agent.commit({ a: fakeKey() }, 'Merge');
  const { secrets, sha } = await prepare();
  expect(secrets).toEqual([{ kind, commit: sha, path: 'a' }]);
});

test('finds a secret wherever the reading of a large file is split', async () => {
  const { agent, prepare, redactor } = await openProject();
  const secret = Array.from({ length: 3000 }, (_, index) => index).join('-');
  redactor.remember(secret);
  const offsets = Array.from({ length: 12 }, (_, index) => WINDOW_BYTES + (index - 1) * 8000);
  agent.commit(Object.fromEntries(offsets.map((at) => [at, `${' '.repeat(at)}${secret}${' '.repeat(200_000)}`])));
  expect(pathsOf(await prepare())).toEqual(offsets.map(String));
});

test('bounds the list of findings', async () => {
  const { agent, prepare } = await openProject();
  const blob = agent.pipe(fakeKey(), 'hash-object', '-w', '--stdin');
  const entries = Array.from({ length: 1001 }, (_, index) => `100644 ${blob}\t${index}\n`);
  agent.pipe(entries.join(''), 'update-index', '--index-info');
  agent.commit({});
  agent.git('read-tree', 'HEAD~');
  agent.commit({});
  const { secrets, intermediateFiles } = await prepare();
  expect([secrets.length, intermediateFiles.length, intermediateFiles.at(-1)]).toEqual([
    MAX_FINDINGS,
    1001,
    '(and 1 more)',
  ]);
});
