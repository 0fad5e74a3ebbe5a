// Programs and their tests.
import type { SandboxSettings } from './settings.js';

/** The program reads `input`, and must print `output`. With none, whatever it prints is the result's `value`. */
export interface StreamCase {
  input: string;
  output?: string;
}

/** One call with literal arguments, and the literal that it must return. Neither is run as code. */
export interface CallCase {
  call: string;
  expected?: string;
}

/** One call of the function `name`, or of that method of a class `Solution`. The others are lists, as JSON text. */
export interface JsonCase {
  name: string;
  args: string;
  /** It must return one of these. */
  results: string;
}

/** Text is a statement, which passes unless it raises. */
export type Case = string | StreamCase | CallCase | JsonCase;

export const isStream = (test: Case): test is StreamCase => typeof test !== 'string' && 'input' in test;

export interface Suite {
  cases: Case[];
  /** Runs before the cases, and may use the program's names. */
  setup?: string;
  /** Code that the prompt gave, which the program follows or continues. */
  starter?: string;
  /** Code in a fence that the prompt left open, which a completion may go on with. */
  opened?: string;
  /** The names that the program must define, where they are known. */
  entries?: string[];
  /** The names that the row asks for as classes, whose operators may be shown the tests' data. */
  classes?: string[];
  /** The start of `setup`, whose imports and classes a program may use. */
  given?: string;
}

export interface TestResult {
  passed: boolean;
  /** Why it failed. */
  detail?: string;
  /** No program could pass, for the reason in `detail`. So this is no verdict. */
  ungradable?: true;
  /** Of a case that expects nothing. */
  value?: string;
}

export interface Running {
  sandbox?: SandboxSettings;
  signal?: AbortSignal;
}
