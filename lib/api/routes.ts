import { z } from 'zod';
import { formatBytes, LIMITS } from '../limits.ts';
import { ACTIONS, PERMISSION_MODES, VERDICTS, WORKFLOWS } from '../policy.ts';
import { AuditEntry, Event } from './events.ts';
import {
  AuditReport,
  Decision,
  Diff,
  Passkey,
  PolicyChange,
  Repository,
  RepositoryAccess,
  Scope,
  Status,
  Task,
  TaskDetail,
  Token,
  Tool,
  WebSession,
} from './objects.ts';
import { Alert, EgressHost, EgressLogEntry, Explanation, Policy, ToolRule, Usage, UsageGroup } from './oversight.ts';

/**
 * A route is keyed by its method and its path below the prefix: `/v1` on api.sock, `/api` on web.sock. `input` is the
 * query of a GET and the JSON body of anything else. An `:id` may be a unique prefix.
 */
export interface Route {
  input?: z.ZodType;
  output: z.ZodType;
  /** What a CLI token needs. */
  scope?: Scope;
}

const message = z
  .string()
  .refine((text) => text.trim() !== '', 'is empty. Write what the agent should do')
  .refine(
    (text) => new TextEncoder().encode(text).length <= LIMITS.promptBytes,
    `is over the limit of ${formatBytes(LIMITS.promptBytes)}. Put long material in the repository and name the file`,
  );
const word = z.string().min(1).max(200);
const path = z.string().min(1).max(4096);
const secret = z.string().min(1).max(LIMITS.secretBytes);
const count = z.coerce.number<number>().int().min(0);
const limit = count.min(1).max(1000).default(200);
const flag = z.enum(['true', 'false']);

/** Without `after`, a page holds the last entries before `before`. It is always ordered oldest first. */
const page = z.strictObject({ after: count.optional(), before: count.optional(), limit });

/** A task stands for its repository too. Where a repository is needed and there is only one, both may be left out. */
const scope = { repository: word.optional(), task: word.optional() };

export const AnswerInput = z.strictObject({
  /** One of the Decision's options. Left out when `answers` answers a question. */
  option: word.optional(),
  text: message.optional(),
  /** One per question: an option's label, several joined by commas, or free text. */
  answers: z.array(message).min(1).max(16).optional(),
  /** Needed to approve a review: the commit, in full or by at least seven digits. */
  sha: word.optional(),
});
export type AnswerInput = z.infer<typeof AnswerInput>;

export const NewTask = z.strictObject({
  prompt: message,
  /** May be left out where there is only one. */
  repository: word.optional(),
  agent: word.optional(),
  model: word.regex(/^\w[\w.:/@[\]-]*$/, 'is not a model name').optional(),
  mode: z.enum(PERMISSION_MODES).optional(),
  /** Rows of the action table for this task alone. They can only tighten the repository's. */
  policy: z.partialRecord(z.enum(ACTIONS), z.enum(VERDICTS)).optional(),
});
export type NewTask = z.infer<typeof NewTask>;

export const NewRepository = z.strictObject({
  /** A URL, an scp-style address or an absolute path. */
  url: path,
  name: word.optional(),
  forge: word.optional(),
  workflow: z.enum(WORKFLOWS).optional(),
  integration_branch: word.optional(),
  check: path.optional(),
  token: secret.optional(),
  ca_file: path.optional(),
  /** Ask only about hosts, questions and pushes: opts in to `bypassPermissions` and makes it the repository's mode. */
  bypass_permissions: z.boolean().optional(),
});
export type NewRepository = z.infer<typeof NewRepository>;

/** The `start` frame of `POST /exec`. Without a repository the workspace is empty. */
export const ExecInput = z.strictObject({ argv: z.array(z.string()).min(1), repository: word.optional() });
export type ExecInput = z.infer<typeof ExecInput>;

/** The query of `GET /events`. Without `after` the stream starts at the present. */
export const StreamInput = z.strictObject({ after: count.optional(), task: word.optional() });
export type StreamInput = z.infer<typeof StreamInput>;

/**
 * Served on both sockets. So is `GET /events`, an endless stream of JSON Lines with one `Event` each and an empty line
 * as a heartbeat.
 */
export const SHARED_ROUTES = {
  'GET /status': { scope: 'read', output: Status },
  'GET /repositories': { scope: 'read', output: z.array(Repository) },
  /** Newest first. */
  'GET /tasks': { scope: 'read', input: z.strictObject({ limit }), output: z.array(Task) },
  'POST /tasks': { scope: 'run', input: NewTask, output: Task },
  'POST /demo': { scope: 'run', output: Task },
  'GET /tasks/:id': { scope: 'read', output: TaskDetail },
  'GET /tasks/:id/events': { scope: 'read', input: page, output: z.array(Event) },
  /** Of the candidate `sha`, or else of the task's newest work. With `commit`, of that one of its commits. */
  'GET /tasks/:id/diff': {
    scope: 'read',
    input: z.strictObject({ sha: word.optional(), commit: word.optional() }),
    output: Diff,
  },
  'POST /tasks/:id/messages': { scope: 'run', input: z.strictObject({ text: message }), output: Task },
  'POST /tasks/:id/mode': { scope: 'run', input: z.strictObject({ mode: z.enum(PERMISSION_MODES) }), output: Task },
  'POST /tasks/:id/pause': { scope: 'run', output: Task },
  'POST /tasks/:id/resume': { scope: 'run', output: Task },
  'POST /tasks/:id/cancel': { scope: 'run', output: Task },
  'POST /tasks/:id/done': { scope: 'run', output: Task },
  /** The open ones, oldest first; with `all`, the latest of any status. */
  'GET /decisions': {
    scope: 'read',
    input: z.strictObject({ all: flag.optional(), limit }),
    output: z.array(Decision),
  },
  'GET /decisions/:id': { scope: 'read', output: Decision },
  'GET /egress/log': {
    scope: 'read',
    input: page.extend({ ...scope, host: z.string().max(255).optional() }),
    output: z.array(EgressLogEntry),
  },
  /** Without a scope, all of them. */
  'GET /egress/hosts': { scope: 'read', input: z.strictObject(scope), output: z.array(EgressHost) },
  'GET /policy': { scope: 'read', input: z.strictObject(scope), output: Policy },
  /** What the config asks for and nobody has confirmed. */
  'GET /policy/changes': { scope: 'read', output: z.array(PolicyChange) },
  /** Newest first. */
  'GET /usage': {
    scope: 'read',
    input: z.strictObject({ by: UsageGroup.default('task'), since: z.iso.date().optional(), ...scope, limit }),
    output: z.array(Usage),
  },
  /** Those of the last 24 hours, newest first. */
  'GET /alerts': { scope: 'read', output: z.array(Alert) },
} as const satisfies Record<string, Route>;

/**
 * Served on api.sock alone. So is `POST /exec`, whose request and reply are both streams of frames: `start`, `stdin`
 * and `stdinEnd` go up; `stdout`, `stderr`, and then `exit` or `error` come down.
 */
export const CLI_ROUTES = {
  'POST /decisions/:id/answer': { scope: 'admin', input: AnswerInput, output: Decision },
  /** Adding the same name and URL again updates it. Fails with `needs_human` until a deploy key is installed. */
  'POST /repositories': { scope: 'admin', input: NewRepository, output: RepositoryAccess },
  'POST /repositories/:id/check': { scope: 'run', output: RepositoryAccess },
  'DELETE /repositories/:id': { scope: 'admin', output: Repository },
  'PUT /keys/:id': {
    scope: 'admin',
    input: z.strictObject({ key: secret }),
    output: z.object({ provider: z.string() }),
  },
  /** The `:id` is the host. It is allowed for the task if one is named, or else for the repository. */
  'PUT /egress/hosts/:id': { scope: 'admin', input: z.strictObject(scope), output: EgressHost },
  /** Takes back the answers about the host, all of them without a scope, and closes its tunnels. */
  'DELETE /egress/hosts/:id': { scope: 'run', input: z.strictObject(scope), output: z.array(EgressHost) },
  'POST /policy/explain': {
    scope: 'read',
    input: z.strictObject({ line: message, mode: z.enum(PERMISSION_MODES).optional(), ...scope }),
    output: Explanation,
  },
  'DELETE /policy/rules/:id': { scope: 'run', output: ToolRule },
  /** Puts these pending changes in force. They must be all that `GET /policy/changes` lists now. */
  'POST /policy/confirm': {
    scope: 'admin',
    input: z.strictObject({ changes: z.array(PolicyChange).min(1) }),
    output: z.array(PolicyChange),
  },
  'GET /tools': { scope: 'read', output: z.array(Tool) },
  'PUT /tools/:id': { scope: 'admin', input: z.strictObject({ from: path.optional() }), output: Tool },
  'DELETE /tools/:id': { scope: 'admin', output: Tool },
  /** Paged by `seq`. */
  'GET /audit': { scope: 'read', input: page, output: z.array(AuditEntry) },
  'GET /audit/verify': { scope: 'read', output: AuditReport },
  'POST /kill-all': { scope: 'run', output: z.object({ sandboxes: z.number(), tasks: z.number() }) },
  'GET /passkeys': { scope: 'read', output: z.array(Passkey) },
  /** Makes the one-time link that enrols a passkey, at `public_url` if `public` is set. */
  'POST /passkeys/links': {
    scope: 'admin',
    input: z.strictObject({ name: word.optional(), public: z.boolean().optional() }),
    output: z.object({ url: z.string(), expires_at: z.string() }),
  },
  'DELETE /passkeys/:id': { scope: 'admin', output: Passkey },
  'GET /sessions': { scope: 'read', output: z.array(WebSession) },
  'DELETE /sessions/:id': { scope: 'admin', output: WebSession },
  'GET /tokens': { scope: 'read', output: z.array(Token) },
  'POST /tokens': {
    scope: 'admin',
    input: z.strictObject({
      name: word.regex(/^[\w.-]+$/, 'may hold letters, digits, ".", "_" and "-"'),
      scope: Scope,
    }),
    output: Token.extend({ token: z.string() }),
  },
  'DELETE /tokens/:id': { scope: 'admin', output: Token },
} as const satisfies Record<string, Route>;

export type V1Routes = typeof SHARED_ROUTES & typeof CLI_ROUTES;

/** What a client sends, what a handler gets after validation, and what it returns. */
export type InputOf<R> = R extends { input: infer S extends z.ZodType } ? z.input<S> : undefined;
export type ParsedInputOf<R> = R extends { input: infer S extends z.ZodType } ? z.output<S> : undefined;
export type OutputOf<R> = R extends { output: infer S extends z.ZodType } ? z.output<S> : never;
