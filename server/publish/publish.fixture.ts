import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { newOrigin, repositoryAt, signal } from '../git/git.fixture.ts';
import { openRepositories } from '../repositories/repositories.fixture.ts';
import { BotKey } from '../secrets/bot-key.ts';
import { temporaryFolder } from '../store/store.fixture.ts';
import { prepareCandidate } from './prepare-candidate.ts';

export const streamOf = (bytes) => Readable.from([bytes]);

/** A repository that has been added, and an agent's clone of its `trunk`, which holds `files` too. */
export async function openProject(files = undefined) {
  const remote = newOrigin();
  const targetSha = files ? remote.publish(files) : remote.first;
  const world = openRepositories();
  world.config.saveRepository({ name: 'project', url: remote.origin.dir });
  await world.forge().fetchBranch('trunk', signal);
  const botKey = await BotKey.open(world);
  const mirror = world.repositories.mirror('project');
  const agent = repositoryAt(temporaryFolder());
  agent.git('clone', '-q', remote.origin.dir, '.');
  const scratchFolder = join(world.home.state, 'scratch');

  const bundleOf = (...known) => agent.bytes(['bundle', 'create', '-', 'HEAD', '--not', ...known.filter(Boolean)]);
  /** `bytes` is the bundle, by default the one that a sandbox would make. */
  const prepare = ({ bytes, ...given } = {}) => {
    const options = { targetSha, pushedSha: null, previousSha: null, requireTarget: true, ...given };
    return prepareCandidate({
      mirror,
      bundle: options.bundle ?? streamOf(bytes ?? bundleOf(options.targetSha, options.pushedSha)),
      scratchFolder,
      task: { id: 't1', agent: 'claude' },
      signingTime: 1_700_000_000,
      botKey,
      redactor: world.redactor,
      signal,
      ...options,
    });
  };
  /** Puts the agent on the signed commits, as the start of a new round does. */
  const adopt = () => {
    agent.git('fetch', '-q', mirror.dir, mirror.workRef('t1'));
    agent.git('reset', '-q', '--hard', 'FETCH_HEAD');
  };
  /** Throws unless git itself finds the bot's signature on each commit. */
  const verify = (repository, ...shas) => {
    const signers = join(temporaryFolder(), 'signers');
    writeFileSync(signers, `bot@whr.invalid ${botKey.publicKey()}\n`);
    repository.git('-c', `gpg.ssh.allowedSignersFile=${signers}`, 'verify-commit', ...shas);
  };
  const kept = repositoryAt(mirror.dir);
  return {
    ...remote,
    ...world,
    targetSha,
    botKey,
    mirror,
    kept,
    agent,
    scratchFolder,
    bundleOf,
    prepare,
    adopt,
    verify,
  };
}
