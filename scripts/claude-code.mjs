import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, report, runStep, ScriptError } from './project.mjs';

const CACHE = join(ROOT, '.cache');
const FOLDER = join(CACHE, 'claude-code');

const hasHash = (path, sha256) =>
  existsSync(path) && createHash('sha256').update(readFileSync(path)).digest('hex') === sha256;

/** Unpacks the pinned Claude Code package into .cache/claude-code, where the tests take it from. */
export function ensureClaudeCode() {
  const { version, binary, builds } = JSON.parse(readFileSync(join(ROOT, 'server/tools/pins.json'), 'utf8')).claude;
  const build = builds[process.arch];
  if (!build) {
    throw new ScriptError(
      `Claude Code has no ${process.arch} build. Run the tests on ${Object.keys(builds).join(' or ')}.`,
    );
  }
  if (hasHash(join(FOLDER, binary), build.sha256)) return;

  const spec = `${build.package}@${version}`;
  report(`Fetching ${spec}`);
  mkdirSync(CACHE, { recursive: true });
  const scratch = mkdtempSync(join(CACHE, 'download-'));
  try {
    runStep(['npm', 'pack', spec, '--pack-destination', scratch, '--ignore-scripts', '--loglevel=error'], {
      advice: 'Check the network and your npm settings.',
    });
    runStep(['tar', '--no-same-owner', '-xzf', readdirSync(scratch)[0]], { cwd: scratch });
    if (!hasHash(join(scratch, 'package', binary), build.sha256)) {
      throw new ScriptError(`${spec} does not have the hash in server/tools/pins.json. Check which registry npm uses.`);
    }
    rmSync(FOLDER, { recursive: true, force: true });
    renameSync(join(scratch, 'package'), FOLDER);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
