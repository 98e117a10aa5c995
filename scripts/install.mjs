// Installs and builds all that the checks and the tests need, and runs none of them.
import { runScript } from './project.mjs';
import { setUp } from './set-up.mjs';

await runScript(() => setUp('test'));
