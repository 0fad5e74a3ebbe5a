import type { SandboxSettings } from '../code/settings.js';
import type { Extraction, Verdict } from '../grade/types.js';
import type { Message } from '../model/types.js';

/** Two completions to one prompt, the first better than the second. */
export interface Preference {
  chosen: string;
  rejected: string;
  /** The two as messages, where their text is not all of them: they reason, call tools or take several turns. */
  messages?: { chosen: Message[]; rejected: Message[] };
  /** The prompt is only where two texts begin alike, so no chat template may come between it and them. */
  continuesPrompt?: boolean;
}

/** A symbol follows a problem into its copies, and stays out of its JSON and so of every fingerprint. */
export const ORIGIN = Symbol('origin');

export interface Problem {
  /** Stable, and unique within its split. */
  id: string;
  /** What the model is given, instructions included. A closing assistant turn is the start of its completion. */
  prompt: string | Message[];
  /** The gold final answer; null where the task has none. */
  answer: string | null;
  /** Other ways to write the answer, where the data lists some. */
  aliases?: string[];
  /** A multiple-choice question's options, without their letters. `answer` is then a letter. */
  choices?: string[];
  /** A reference completion, which an `sft` stage trains on. */
  completion?: string;
  /** The reference completion as messages, where its text is not all of it: it reasons, calls tools or takes several turns. */
  completionMessages?: Message[];
  /** The row is one conversation, so the assistant turns of the prompt are reference completions too. */
  teachesPrompt?: true;
  /** What a `dpo` stage trains on. */
  preference?: Preference;
  /** In a mixed dataset, the name of its part. */
  dataset?: string;
  /** The prompt with its question in other words. */
  paraphrase?: string | Message[];
  /** How its programs run. It comes from the recipe alone, so that no row can lift the sandbox. */
  sandbox?: SandboxSettings;
  /** The column that holds its tests, where the recipe names one. */
  testsColumn?: string;
  /** The row's own columns, as plain JSON data. Rewards may read them. */
  columns: Record<string, unknown>;
  [ORIGIN]?: Origin;
}

/** The row of a file that a problem was made from. */
interface Origin {
  row: Values;
  fileKey?: Row['fileKey'];
  /** What it asks before any template: null if an environment poses it. */
  question: Problem['prompt'] | null;
  paraphrase?: Problem['prompt'];
  /** Its question's column alone. */
  stem?: Problem['prompt'];
  traits?: FileTraits;
  /** Where its tools and calls were written out as text for the checker `calls`: the problem with them as messages. */
  demonstration?: () => Problem | undefined;
  tolerance?: number;
}

/** How far a number may be from this problem's gold, as a share of it. It is no part of the problem, nor of its hash. */
export const toleranceOf = (problem: Problem | undefined): number => problem?.[ORIGIN]?.tolerance ?? 0;

/** What only a file's other rows show of a row. */
export interface FileTraits {
  /** Their own system messages differ, and so are part of their problems. */
  systemVaries: boolean;
  /** Most of them differ in nothing else. */
  systemAsks: boolean;
  /** The stems that several different problems have, such as an instruction. */
  generic: ReadonlySet<string>;
}

/** An array will do; a generated or very large split makes its problems on demand. */
export interface ProblemList {
  readonly length: number;
  at(index: number): Problem | undefined;
  /** On the usable training problems of a mix: where each part's problems are, and its weight. */
  readonly parts?: readonly { name: string; weight: number; start: number; length: number }[];
}

export interface Checker {
  (completion: string, problem: Problem, extraction: Extraction): Verdict;
  /** From a checker that waits for another process: the same verdict, without blocking. */
  later?(completion: string, problem: Problem, extraction: Extraction, signal?: AbortSignal): Promise<Verdict>;
}

export type Values = Record<string, unknown>;

/** A row of a data file, as plain JSON data. */
export interface Row {
  values: Values;
  /** Where it starts, from 1. Absent where rows have no lines of their own, as in Parquet. */
  line?: number;
  /** Where a map or a template wrote columns: the key of the row as its file has it. */
  fileKey?: number;
}

/** A row of the data that cannot be used, and why. */
export interface Rejection {
  id: string;
  line?: number;
  reason: string;
  /** Of a sound row: the bench or the split that holds its problem out. */
  holder?: string;
}

export type HeldOutSplit = 'validation' | 'test';
export type Split = 'train' | HeldOutSplit;

/** Its three splits never overlap. */
export interface Task {
  name: string;
  /** Changes whenever the problems do. */
  fingerprint: string;
  /** In file order. */
  train: ProblemList;
  validation: ProblemList;
  test: ProblemList;
  /** Rows of the source, with those that were rejected or held out from it. */
  rows: number;
  rejected: Rejection[];
  /** A file's columns that feed neither the prompt, the completion, the answer, the id nor the checker. Rewards may read them. */
  unusedColumns?: string[];
  /** Decides accuracy, whatever the rewards are. Null where the problems have no checkable answer. */
  check: Checker | null;
  /** Names `check`. */
  checker: string;
  /** Whether each line of a completion that is not blank is a right step, where a program can tell. */
  checkSteps?: (completion: string, problem: Problem) => boolean[] | undefined;
  /** How many of those lines are right, but bring the answer no nearer. */
  needlessSteps?: (completion: string, problem: Problem) => number | undefined;
  /** Text that, after some working, makes the final answer come next. */
  answerCue: string;
  stepSeparator: string;
  /** Has `{prompt}` and `{hint}`. */
  hintTemplate: string;
  /** Has `{prompt}` and `{solution}`: how to show a whole solution, where an English request would not be understood. */
  solutionTemplate?: string;
  /** For a generated task, which makes a problem's `preference` only when it is asked. */
  preferenceOf?: (problem: Problem) => Preference;
  /** Likewise for a critique of either completion of that pair. */
  critiqueOf?: (completion: string, problem: Problem) => string;
  /** Likewise for its `paraphrase`, which a few problems may lack. */
  paraphraseOf?: (problem: Problem) => string | undefined;
  /** A generated task's held-out problems, as they are always asked. */
  bench?: (split: HeldOutSplit) => Bench;
  standIn?: StandIn;
  /** The interpreter that the recipe names for its dataset. */
  python?: string;
  /** Of a mix, whose own cue and templates are its first part's: `taskOf` finds a problem's. */
  parts?: readonly MixPart[];
}

export interface Judged {
  problem: Problem;
  text: string;
}

/** The calls of an episode. */
type Calls = readonly { arguments: Record<string, unknown> | null; text: string; failed?: boolean }[];

/** A program's answers where an LLM or a retriever would be asked. Undefined for a problem that it does not know. */
export interface StandIn {
  /** This and the next three are from 0 to 1. */
  quality(judged: Judged): number | undefined;
  approval(judged: Judged): number | undefined;
  preference(first: Judged, second: Judged): number | undefined;
  meets(judged: Judged, criterion: string): number | undefined;
  criteria(problem: Problem): string[] | undefined;
  /** Each wrong line, and where it starts in the text. */
  faults(judged: Judged): { line: string; start: number }[] | undefined;
  /** The answer that a reasoning leads to, for a reader who sees only that, or also the question. */
  conclusion(judged: Judged, seesQuestion?: boolean): string | undefined;
  feedback(problem: Problem, failures: readonly string[]): string | undefined;
  /** The numbers that the judge's modes `path` and `partial` ask for, by their cues. */
  path(judged: Judged, calls: Calls): Record<string, number> | undefined;
  partialCredit(judged: Judged, calls: Calls): Record<string, number> | undefined;
  /** What a model says that knows this share of the facts. `seed` is the episode's. */
  advice(question: string, knows: number, seed: number): string;
  search(query: string, seed: number): { title: string; text: string }[];
}

export interface MixPart {
  name: string;
  weight: number;
  task: Task;
}

/** Held-out problems with the settings that they are always asked under. */
export interface Bench {
  /** A built-in name, or the absolute path of a file. */
  name: string;
  problems: Problem[];
  rejected: Rejection[];
  check: Checker;
  /** Names `check`. */
  checker: string;
  /** The template that made the prompts, for the record. */
  template: string;
  temperature: number;
  maxTokens: number;
  /** Completions to each problem, unless the user says otherwise. */
  samples: number;
  /** The user's strings that end a completion. */
  stop?: string[];
  /** Its own, which only a model with no chat template gets. */
  ownStops?: string[];
  /** Columns to break results down by, such as `subject` and `level`. */
  facets: string[];
  /** No limit has left a problem out. */
  whole?: boolean;
  /** The indices of the problems that the model was trained on, if there are any. */
  seen?: number[];
}
