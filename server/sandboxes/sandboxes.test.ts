import { expect, test } from 'vitest';
import { Sandboxes } from './sandboxes.ts';

test("a repository's options for Node and Java add to ours, and its other variables replace ours", () => {
  const ours = { NODE_OPTIONS: '--require preload', JAVA_TOOL_OPTIONS: '-Dproxy=1', NO_PROXY: 'localhost' };
  const sandboxes = new Sandboxes({ node: 'node/bin/node', networkEnvironment: () => ours });
  expect(sandboxes.environment()).toMatchObject(ours);
  expect(
    sandboxes.environment({ NODE_OPTIONS: '--no-warnings', JAVA_TOOL_OPTIONS: '-Xmx1g', NO_PROXY: 'a.test' }),
  ).toMatchObject({
    NODE_OPTIONS: '--require preload --no-warnings',
    JAVA_TOOL_OPTIONS: '-Dproxy=1 -Xmx1g',
    NO_PROXY: 'a.test',
  });
});
