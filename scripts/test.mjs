// Usage: npm test [-- <arguments of `vitest run`>]
import { handOver, runScript } from './project.mjs';
import { setUp } from './set-up.mjs';

await runScript(async () => {
  await setUp('test');
  return handOver('node_modules/vitest/vitest.mjs', ['run', ...process.argv.slice(2)]);
});
