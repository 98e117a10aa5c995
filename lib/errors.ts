/** Every error code, with the CLI's exit code and the API's status for it. */
export const ERROR_CODES = {
  error: { exit: 1, status: 500 },
  unavailable: { exit: 1, status: 503 },
  invalid_config: { exit: 1, status: 500 },
  usage: { exit: 2, status: 400 },
  too_large: { exit: 2, status: 413 },
  not_found: { exit: 3, status: 404 },
  unauthorized: { exit: 4, status: 401 },
  forbidden: { exit: 4, status: 403 },
  step_up_required: { exit: 4, status: 403 },
  conflict: { exit: 5, status: 409 },
  needs_human: { exit: 6, status: 424 },
  timeout: { exit: 7, status: 504 },
  task_failed: { exit: 10, status: 500 },
} as const;

export type ErrorCode = keyof typeof ERROR_CODES;

export interface ErrorBody {
  error: { code: ErrorCode; message: string };
}

/** A failure that a user can act on. The message names the cause and the next step. */
export class WhrError extends Error {
  override readonly name = 'WhrError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** Goes by name, because the CLI and the supervisor are bundled apart and each has its own copy of the class. */
export function isWhrError(error: unknown): error is WhrError {
  return error instanceof Error && error.name === 'WhrError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `ENOENT`-style code of a system error. */
export function errnoOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function toErrorBody(error: unknown): ErrorBody {
  return { error: { code: isWhrError(error) ? error.code : 'error', message: messageOf(error) } };
}

/** The error that an API reply describes. */
export function fromErrorBody(body: unknown, status: number): WhrError {
  const error = (body as Partial<ErrorBody> | null | undefined)?.error;
  if (typeof error?.message !== 'string') {
    return new WhrError('error', `The supervisor answered with status ${status}. See the output of \`whr serve\`.`);
  }
  return new WhrError(Object.hasOwn(ERROR_CODES, error.code) ? error.code : 'error', error.message);
}
