#!/usr/bin/env node
import { errnoOf } from '../lib/errors.ts';
import { printError, setJson } from './output.ts';
import { runProgram } from './program.ts';

const args = process.argv.slice(2);
const ownArgs = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
setJson(ownArgs.includes('--json'));

// A reader that has seen enough, such as `head`, is no failure.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    if (errnoOf(error) === 'EPIPE') process.exit();
    if (stream === process.stdout) process.stderr.write(`whr: The output cannot be written: ${error.message}.\n`);
    process.exit(1);
  });
}
process.on('uncaughtException', (error) => process.exit(printError(error)));

runProgram(args).catch((error: unknown) => {
  process.exitCode = printError(error);
});
