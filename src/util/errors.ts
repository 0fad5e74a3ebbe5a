/** Where a mistake is: a file (or a flag such as `--set`) and, when known, its line. */
export interface Place {
  file: string;
  line?: number;
}

export function describePlace({ file, line }: Place): string {
  return line === undefined ? file : `${file}:${line}`;
}

/** A mistake in the user's input. The command line prints its message alone and exits 2. */
export class UserError extends Error {
  override readonly name = 'UserError';

  constructor(
    readonly problem: string,
    readonly place?: Place,
  ) {
    super(place ? `${describePlace(place)}: ${problem}` : problem);
  }
}

/** A failure that rlr understands but the input did not cause. Printed without a stack trace; exits 1. */
export class RunError extends Error {
  override readonly name: string = 'RunError';
}

/** Thrown when work stops for Ctrl-C or SIGTERM. Exits 130. */
export class Interrupted extends Error {
  override readonly name = 'Interrupted';

  constructor(message = 'Interrupted.') {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** Runs `work`, and gives any user error that names no place this one. */
export async function atPlace<T>(place: Place | undefined, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof UserError && !error.place) throw new UserError(error.problem, place);
    throw error;
  }
}

/** For `catch`: undefined in place of a user's mistake. */
export function unlessRefused(error: unknown): undefined {
  if (!(error instanceof UserError)) throw error;
}

/** For `catch`: undefined in place of any failure that rlr understands, such as a file that is gone. */
export const unlessFailed = (error: unknown): undefined =>
  error instanceof RunError ? undefined : unlessRefused(error);
