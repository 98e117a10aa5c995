import { isAbsolute } from 'node:path';
import { z } from 'zod';
import { ACTIONS, PERMISSION_MODES, VERDICTS, WORKFLOWS } from '../../lib/policy.ts';

const absolutePath = z.string().max(4096).refine(isAbsolute, 'must be an absolute path');
const command = z.string().min(1).max(4096);

export const LOOPBACK_HOSTS = ['localhost', '127.0.0.1', '[::1]'];

const isUrl = (text: string, accept: (url: URL) => boolean) => URL.canParse(text) && accept(new URL(text));

const Provider = z.strictObject({
  base_url: z
    .string()
    .refine(
      (text) =>
        isUrl(text, (url) => {
          const isPrivate =
            url.protocol === 'https:' || (url.protocol === 'http:' && LOOPBACK_HOSTS.includes(url.hostname));
          return isPrivate && !url.username && !url.password && !url.search && !url.hash;
        }),
      'must be an https URL, or an http URL on loopback, with no user or query',
    )
    .default('https://api.anthropic.com'),
  key_file: absolutePath.optional().describe('Read in place of the key that `whr key set` stores.'),
  allow: z
    .array(z.enum(['server_tools', 'mcp_servers', 'url_sources']))
    .default([])
    .describe("Features that reach the network from the provider's side, which the gateway otherwise refuses."),
});

export const RepositoryConfig = z.strictObject({
  name: z.string().regex(/^[A-Za-z0-9][\w.-]{0,63}$/, 'must be up to 64 letters, digits, ".", "_" or "-"'),
  url: z.string().min(1).max(4096).describe('An https or ssh URL, or an absolute path.'),
  forge: z.enum(['git']).default('git'),
  ca_file: absolutePath.optional().describe('The CA certificates to trust for an https URL.'),
  workflow: z.enum(WORKFLOWS).default('integration'),
  integration_branch: z.string().min(1).max(200).optional(),
  setup: command.optional().describe('Runs in a sandbox, in each fresh clone, before the agent and before the check.'),
  check: command.optional().describe('Runs on each candidate in a fresh sandbox.'),
  env: z
    .record(z.string().regex(/^[A-Za-z_]\w*$/), z.string().max(32_768))
    .default({})
    .describe('Set in every sandbox of this repository. The agent can read it.'),
  permission_mode: z.enum(PERMISSION_MODES).optional(),
  allowed_commands: z.array(command).default([]).describe('Shell lines that run unasked. A line must match in full.'),
  policy: z.partialRecord(z.enum(ACTIONS), z.enum(VERDICTS)).default({}),
});
export type RepositoryConfig = z.output<typeof RepositoryConfig>;

export const Config = z.strictObject({
  $schema: z.string().optional(),
  listen: z
    .string()
    .refine(
      (text) => /^(127\.0\.0\.1|localhost):\d{1,5}$/.test(text) && Number(text.split(':')[1]) <= 65_535,
      'must be 127.0.0.1:<port>; put a TLS proxy in front for other devices',
    )
    .default('127.0.0.1:7420'),
  public_url: z
    .string()
    .refine(
      (text) =>
        isUrl(
          text,
          (url) => url.protocol === 'https:' && url.href === `${url.origin}/` && !LOOPBACK_HOSTS.includes(url.hostname),
        ),
      'must be an https origin with no path, such as https://mini.example.ts.net',
    )
    .optional(),
  bot_signing_key_file: absolutePath.optional().describe('An SSH ed25519 private key without a passphrase.'),
  commit_author: z
    .strictObject({
      name: z
        .string()
        .regex(
          /^[^<>\p{Cc}]{1,200}$/u,
          'must be a name of 1 to 200 characters, without "<", ">" or control characters',
        ),
      email: z.string().regex(/^[^<>\s\p{Cc}]{1,200}$/u, 'must be an email address'),
    })
    .optional()
    .describe('The author of published commits. The bot is their committer, and by default their author.'),
  providers: z.strictObject({ anthropic: Provider.prefault({}) }).prefault({}),
  environment: z
    .strictObject({
      runtime: z.enum(['bubblewrap']).default('bubblewrap'),
      cpus: z.number().min(0.1).max(1024).default(2),
      memory_mb: z.int().min(128).max(16_777_216).default(4096),
      disk_mb: z.int().min(16).max(1_073_741_824).default(10_240),
      processes: z.int().min(64).max(1_000_000).default(2048),
      command_minutes: z.number().positive().max(1440).default(30).describe('For set-up, a check and `whr exec`.'),
    })
    .prefault({}),
  budgets: z
    .strictObject({
      per_run: z
        .strictObject({
          max_minutes: z.number().positive().default(120),
          max_tokens: z.int().positive().default(5_000_000),
          max_cost_usd: z.number().positive().default(20),
        })
        .prefault({}),
    })
    .prefault({}),
  auto_fix_rounds: z.int().min(0).max(10).default(2),
  decision_timeout_hours: z.number().positive().max(8760).default(24),
  repositories: z.array(RepositoryConfig).max(1000).default([]),
});
export type Config = z.output<typeof Config>;
