// Usage: npm start [-- <options of `whr serve`>]
import { join } from 'node:path';
import { linkCommand } from './link-command.mjs';
import { handOver, ROOT, report, runScript } from './project.mjs';
import { setUp } from './set-up.mjs';

await runScript(async () => {
  await setUp('start');
  const cli = join(ROOT, 'dist/cli.js');
  const advice = linkCommand(cli);
  if (advice) report(`${advice}\n`);
  return handOver(cli, ['serve', ...process.argv.slice(2)]);
});
