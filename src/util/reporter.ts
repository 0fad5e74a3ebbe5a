import { hideSecrets } from './secrets.js';

/** A piece of long work. `done` and `total` are in the unit that `Reporter.start` was given. */
export interface Activity {
  update(done: number, details?: Record<string, string>): void;
  finish(): void;
}

/** How the library tells its caller what is happening. Only the command line turns this into terminal output. */
export interface Reporter {
  info(message: string): void;
  warn(message: string): void;
  start(label: string, total: number, unit: 'steps' | 'samples' | 'bytes' | 'rows', alreadyDone?: number): Activity;
}

export const silentReporter: Reporter = {
  info() {},
  warn() {},
  start: () => ({ update() {}, finish() {} }),
};

/** What any long operation is given: somewhere to report, and a way to be stopped. */
export interface Supervision {
  reporter: Reporter;
  signal?: AbortSignal;
}

/** The library is silent unless its caller gives a reporter. */
export function supervise({ reporter = silentReporter, signal }: Partial<Supervision>): Supervision {
  return {
    reporter: {
      info: (message) => reporter.info(hideSecrets(message)),
      warn: (message) => reporter.warn(hideSecrets(message)),
      start: (...activity) => reporter.start(...activity),
    },
    signal,
  };
}
