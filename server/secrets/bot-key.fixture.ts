import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ConfigFile } from '../config/config-file.ts';
import { temporaryFolder } from '../store/store.fixture.ts';
import { BotKey } from './bot-key.ts';

/** The path of a new SSH private key. */
export function makeKey({ type = 'ed25519', passphrase = '' } = {}) {
  const path = join(temporaryFolder(), 'key');
  execFileSync('ssh-keygen', ['-q', '-t', type, '-N', passphrase, '-C', '', '-f', path]);
  return path;
}

/** Opens the key as a start of the supervisor does, with `keyFile` as `bot_signing_key_file`. */
export function openBotKey(parts, keyFile = undefined) {
  writeFileSync(parts.home.config, JSON.stringify({ bot_signing_key_file: keyFile }));
  return BotKey.open({ ...parts, config: new ConfigFile(parts.home.config) });
}
