import type { Wording } from './feedback.js';
import type { Phrasing } from './puzzles.js';
import type { SandboxSettings } from './settings.js';
import type { Case, Running, Suite, TestResult } from './types.js';

export interface Language {
  name: string;
  feedback: Wording;
  phrasing: Phrasing;
  /** Throws a user error if programs cannot run here. */
  require(sandbox?: SandboxSettings): Promise<void>;
  /** Null where the completion has none. */
  programIn(completion: string, suite?: Suite): string | null;
  /** The cases that a model wrote, each once. */
  casesIn(text: string): Case[];
  /** A case as a model would be shown it. */
  show(test: Case): string;
  /** A result for each case. An empty program passes none. */
  test(program: string, suite: Suite, running: Running): Promise<TestResult[]>;
  /** The same, blocking. */
  testNow(program: string, suite: Suite, sandbox?: SandboxSettings): TestResult[];
}
