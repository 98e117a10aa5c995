import { expect, test } from 'vitest';
import { hostsInFile } from './read-requests.ts';

/** Each sample downloads from a.test and b.test, and mentions no.test in some other way. */
const SAMPLES = {
  'package-lock.json': `{"packages": {"node_modules/constructor": {
      "resolved": "https://a.test/x/-/x-1.0.0.tgz", "funding": {"url": "https://no.test/"}},
    "y": {"resolved":"git+https://${['me', 'word'].join(':')}@B.test/y.git#1"}, "z": {"resolved": "git+ssh://git@no.test/z.git"},
    "p": {"resolved": "https://no.test:8443/p.tgz"}, "q": {"resolved": "http://127.0.0.1/q.tgz"}}}`,
  'npm-shrinkwrap.json': '[{"resolved": "http://a.test/x.tgz"}, {"resolved": "https://b.test:443/y.tgz"}]',
  'pnpm-lock.yaml': `packages:
  x@1.0.0:
    resolution: {integrity: sha512-x, tarball: https://a.test/x.tgz}
    deprecated: See https://no.test/
  y@1.0.0:
    resolution: {commit: abc, repo: 'https://b.test/y.git', type: git}`,
  'yarn.lock':
    '# https://no.test/\nx@^1:\n  resolved "https://a.test/x.tgz#1"\n"@s/y@^1":\n  resolved https://b.test/y.tgz',
  'berry/yarn.lock': `"@s/x@1":
  resolution: "@s/x@https://a.test/x.git#commit=1"
"y@npm:1":
  resolution: "y@npm:1.0.0::__archiveUrl=https%3A%2F%2Fb.test%2Fy.tgz"`,
  'bun.lock': '{"packages": {\n"x": ["x@1.0.0", "https://a.test/x.tgz", {}],\n"y": ["y@https://b.test/y.tgz", {}],\n}}',
  'Cargo.lock': `source = "sparse+https://a.test/index/"
source = "git+https://b.test/y?rev=1#1"
source = "registry+https://no.test/rust-lang/index"`,
  'poetry.lock': `description = "See https://no.test/"\nurl = "https://a.test/simple"\nurl = "https://b.test/y.git"`,
  'uv.lock': 'source = { registry = "https://a.test/simple" }\nsdist = { url = "https://b.test/x.tar.gz", size = 1 }',
  'Pipfile.lock': '{"_meta": {"sources": [{"url": "https://a.test/simple"}]}, "y": {"git": "https://b.test/y.git"}}',
  'requirements-dev.txt': `--index-url=https://a.test/simple
# --extra-index-url https://no.test/simple
x==1  # https://no.test/
y[z] @ git+https://b.test/y.git`,
  'requirements/base.in': '-i https://a.test/simple\n--extra-index-url https://b.test/simple',
  'Gemfile.lock': 'GIT\n  remote: https://a.test/x.git\nGEM\n  remote: https://b.test/',
  'composer.lock': String.raw`[{"dist": {"type": "zip",
    "url": "https:\/\/a.test\/x.zip"}, "homepage": "https://no.test", "funding": [{"url": "https://no.test"}]},
    {"dist": {"url": "https://b.test/y.zip"}}]`,
  '.npmrc':
    'registry = https://a.test\n; registry=https://no.test\n@s:registry="https://b.test/"\nproxy=http://no.test',
  '.yarnrc': 'registry "https://a.test"\n"@s:registry" "https://b.test"',
  '.yarnrc.yml': 'npmRegistryServer: "https://a.test"\nnpmScopes:\n  s:\n    npmRegistryServer: https://b.test',
  'bunfig.toml':
    '[install]\nregistry = "https://a.test"\n[install.scopes]\n"@s" = { token = "$T", url = "https://b.test" }',
  '.cargo/config.toml': `[registries]
x = { index = "sparse+https://a.test/" }
# index = "https://no.test/"
[source.y]
registry = "https://b.test/index"`,
  'pip.conf':
    '[global]\nindex-url = https://a.test/simple\nproxy = http://no.test\nextra-index-url =\n  https://b.test/',
  'uv.toml': 'index-url = "https://a.test/simple"\n[[index]]\nurl = "https://b.test/simple"',
  'pyproject.toml': `[project.urls]
url = "https://no.test"
[[tool.uv.index]]
name = "x"
url = "https://a.test/simple"
[[tool.poetry.source]]
url = 'https://b.test/simple'`,
  '.devcontainer/web/devcontainer.json': `// https://no.test
{"image": "no.test/base", "customizations": {"workharbor": {"egress": ["a.test", /* and */ "B.test.", "a.test",],},}}`,
};

test.each(Object.entries(SAMPLES))('%s gives its download hosts, however it was saved', (path, text) => {
  const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
  for (const bytes of [Buffer.from(text), Buffer.from(windows), Buffer.from(windows, 'utf16le')]) {
    expect(hostsInFile(path, bytes)).toEqual({ hosts: ['a.test', 'b.test'] });
  }
});

test.each(['', '{}', '{"customizations": {"editor": {}}}'])('the devcontainer file %j asks for nothing', (text) => {
  expect(hostsInFile('.devcontainer.json', Buffer.from(text))).toEqual({ hosts: [] });
});

test.each([
  ['"a.test"', [], /must be a list/],
  ['["a.test", "https://b.test", 7]', ['a.test'], /"https:\/\/b.test", 7 in/],
  ['[{"__proto__": 1}]', [], /not accepted/],
])('a devcontainer file whose hosts are %s says what is wrong', (egress, hosts, problem) => {
  const text = `{"customizations": {"workharbor": {"egress": ${egress}}}}`;
  expect(hostsInFile('.devcontainer.json', Buffer.from(text))).toEqual({
    hosts,
    problem: expect.stringMatching(problem),
  });
});
