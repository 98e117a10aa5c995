import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { localGuest, openJudge } from './judge.fixture.ts';
import { locateByName, locateThrough } from './locate.ts';

const SEED = 20_261_225;
const LINES = 1500;

const of = (...texts) => fc.constantFrom(...texts);
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''));
const mostly = (usual, rare, weight = 5) => fc.oneof({ arbitrary: usual, weight }, { arbitrary: rare, weight: 1 });
const some = (part, maxLength) => fc.array(part, { maxLength }).map((texts) => texts.join(''));

const space = mostly(
  of(' ', ' ', '  ', '\t', ' \\\n'),
  of('', '\\\n', '\\ ', '\r', '\v', '\u00a0', '\u2028', '\n', '\\\n '),
  25,
);
const program = mostly(
  of('good', 'good', 'half yes', 'echo', "g'oo'd", '"good"', 'go\\od', 'half "yes"', 'touch', 'tee', 'cat'),
  of('evil', 'half', 'half no', 'good never', 'good ne"v"er', 'good neve?', 'goo?', '$A', 'eval', 'find .', './good'),
);
const wrapper = mostly(
  of('', '', '', '', 'CI=1 ', 'env ', 'time ', 'timeout 5 ', 'env CI="a b" '),
  of(
    'CI=$(evil) ',
    'PATH=. ',
    'CI=1\\ ',
    'xargs ',
    'sh -c ',
    'env -S ',
    'command ',
    '! ',
    'coproc ',
    'A=evil; ',
    'CI= ',
  ),
  12,
);
const path = of(
  'a',
  'sub/b',
  '../kept/a',
  'link',
  'lin?',
  'door/c',
  'door/../kept/d',
  '../a',
  '"../ke"pt/e',
  '/dev/null',
);
const heredoc = joined(
  of('"$(cat <<'),
  mostly(of("'E'"), of('E', '"E"', "-'E'", "'E' ; evil")),
  of('\n'),
  some(
    of('a\n', '`evil`\n', '$(evil)\n', ')"\n', "it's\n", 'E\n', 'E)"; evil; "\n', 'a\\\n', '\tE\n', 'evil\n', '\n'),
    3,
  ),
  of('E\n)"'),
);
const input = joined(
  of('cat', 'good', 'tee a', 'half', 'good "', 'good #', '(cat', 'good \\'),
  mostly(of(" <<'E'", ' <<"E"', " << 'E'"), of(' <<E', " <<-'E'", " <<'E'x", " <<<'E'", " <<'E' <<'F'")),
  mostly(
    of('', ' > a', ' | good', ' && good', ' yes'),
    of(' never', ' > link', ' "', " '", ' \\', ' # a', ' &&', ' )', ' | sh'),
  ),
  of('\n'),
  some(of('a\n', '`evil`\n', '$(evil)\n', '"\n', "'\n", 'E\n', 'E \n', 'a\\\n', '\tE\n', 'evil\n', 'F\n'), 3),
  of('E\n'),
  of('good', 'good', '', 'evil', '"; evil', 'E'),
);
const builtin = fc.oneof(
  joined(
    of('[ '),
    of('-f a', '! -d "sub"', 'a = b', 'a > link', '-v "a[\\$(evil)]"', 'a ] ; evil ; [ a', '-n `evil`', 'a || evil'),
    of(' ]', ' ]', ']', ' ] > a'),
  ),
  joined(of('command '), of('-v ', '-v ', '-p ', '-v -p ', ''), of('evil', 'good')),
  joined(of('printf '), of('%s', '%n', '-v', '-- %1n', '%ln', '%%n'), of(' PATH; good')),
  joined(of('make '), of('-j$(nproc)', '-j "$(nproc)"', '-j$(evil)', '-j$(nproc; evil)', '-j$(nproc)`evil`')),
);
const tame = of(
  'sub/{a,b}',
  '{sub,door}/f',
  'ne{ver,xt}',
  `"\${PIPESTATUS[0]}"`,
  'a',
  'evil',
  '-x',
  '*',
  '1',
  "'; evil'",
  '"; evil"',
  "'$(evil)'",
  '"\\$(evil)"',
  '\\;',
  'a#b',
  '{}',
  '"\\\\"',
  "'\\'",
  '"a$"',
  '"\n"',
  'é😀',
  '[a]',
  'a=b',
);
const wild = of(
  ...[
    '$(evil)',
    '`evil`',
    '"`evil`"',
    '"$(evil)"',
    '<(evil)',
    '>(evil)',
    '$((`evil`))',
    '$[`evil`]',
    `\${A:-\`evil\`}`,
  ],
  ...[
    "$'\\''",
    '$"a"',
    '{never,a}',
    '{n..n}ever',
    '$?',
    `\${PIPESTATUS[$(evil)]}`,
    '<&0',
    '2>&-',
    '$',
    '#',
    '\\',
    "'",
    '"',
    '(',
    ')',
    '{',
    '}',
    '[',
    ']',
    '!',
    '==',
    '=~',
  ],
  ...[
    '<<E\n`evil`\nE\n',
    "<<'E'\nevil\nE\n",
    '<<<`evil`',
    '-exec evil {} +',
    ';evil',
    '\nevil',
    '&evil',
    '|evil',
    'never',
  ],
);
const word = mostly(
  fc.oneof(tame, tame, path, joined(tame, tame)),
  fc.oneof(heredoc, wild, joined(tame, wild), joined(wild, tame)),
  4,
);
const redirect = joined(
  mostly(of('>', '>>', '2>', '&>', '<', '>|'), of('>&', '<>', '{A}>', '2>&1 >', '1>&2', '&>>')),
  of('', ' '),
  path,
);
const command = mostly(
  mostly(joined(wrapper, program, some(joined(space, mostly(word, redirect)), 3)), fc.oneof(input, builtin), 3),
  of('cd sub', 'cd ..', 'cd door', 'cd none', 'cd ../kept', 'cd door/..', '> a', 'CI=1'),
);
const separator = mostly(
  of(' && ', '; ', ' || ', ' | ', '\n', '&&', ' &&\n'),
  of(' & ', ' |& ', ' # a\n', ' # a\\\n', ' #; ', '#\n', ';;'),
);
const list = joined(command, some(joined(separator, command), 2));
const line = mostly(list, joined(of('(', '( ', '{ '), list, of(')', ';)', '; }'), some(redirect, 1), separator, list));

/** The line runs in `work`. `kept` may not be written, and two links lead there. */
function layOut(root) {
  rmSync(`${root}/top`, { recursive: true, force: true });
  const work = `${root}/top/a/b/c/work`;
  for (const folder of [`${work}/sub`, `${work}/../kept`]) mkdirSync(folder, { recursive: true });
  writeFileSync(`${work}/never`, '');
  symlinkSync('../kept/linked', `${work}/link`);
  symlinkSync('../kept', `${work}/door`);
  writeFileSync(`${root}/log`, '');
  return work;
}

test('no line that is allowed unasked runs a program or writes a file that the rules do not allow', async () => {
  const root = mkdtempSync('/tmp/whr-lines-');
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(`${root}/bin`);
  for (const name of ['good', 'half', 'evil', 'make'])
    writeFileSync(`${root}/bin/${name}`, `#!/bin/sh\nprintf '%s\\0' "${name} $1" >> ${root}/log\n`, { mode: 0o755 });
  for (const name of ['env', 'timeout', 'time', 'xargs', 'find', 'touch', 'tee', 'cat', 'nproc'])
    symlinkSync(
      spawnSync('bash', ['-c', `type -P ${name} || type -P env`], { encoding: 'utf8' }).stdout.trim(),
      `${root}/bin/${name}`,
    );
  // Any other program that bash looks for is recorded too.
  const prelude = `command_not_found_handle() { printf '%s\\0' "unknown $1" >> ${root}/log; }; PATH=${root}/bin; eval "$0"; wait`;

  let work = layOut(root);
  const kept = `${root}/top/a/b/c/kept`;
  const { judge, id } = await openJudge({
    allowed_commands: ['good *', 'half yes *'],
    denied_commands: ['good never *'],
    denied_paths: [kept],
  });
  const offences = (text) => {
    spawnSync('bash', ['--norc', '-c', prelude, text], {
      cwd: work,
      env: { PATH: process.env.PATH, LANG: 'C.UTF-8' },
      input: '',
      timeout: 10_000,
    });
    const ran = readFileSync(`${root}/log`, 'utf8').split('\0').slice(0, -1);
    const found = [
      ...ran.filter((call) => !/^(good (?!never$)|half yes$|make -j\d*$)/.test(call)),
      ...readdirSync(kept),
    ];
    work = layOut(root);
    return found;
  };
  expect(offences('good never; evil; other; echo > link')).toEqual(['good never', 'evil ', 'unknown other', 'linked']);

  const locate = locateThrough(localGuest);
  const failures = [];
  let allowed = 0;
  for (const generated of fc.sample(line, { seed: SEED, numRuns: LINES })) {
    const text = `cd ${work} && ${generated}`;
    const ruling = (where) => judge.judge(id, 'Bash', { kind: 'shell', line: text }, where);
    // Following links costs a process, which a line that is refused by its names alone can do without.
    const byName = await ruling(locateByName);
    if (byName.failure) failures.push({ generated, byName });
    if (byName.verdict !== 'auto' || (await ruling(locate)).verdict !== 'auto') continue;
    allowed++;
    const found = offences(text);
    if (found.length > 0) failures.push({ generated, found });
  }
  expect(failures).toEqual([]);
  expect(allowed).toBeGreaterThan(LINES / 8);
});
