import type { DatasetSpec } from '../data/spec.js';
import type { Problem, Task } from '../data/types.js';
import type { Finish, ModelHandle } from '../model/types.js';
import type { RolloutSettings } from './common.js';
import type { Turn } from './shared/episode/types.js';

/** What a reward scores: a rollout in training, or a row of a file in `rlr score`. */
export interface Completion {
  problem: Problem;
  /**
   * The completion, without its stop token. Starts with any reasoning tag that the chat template left open. Of an episode,
   * only what the policy wrote, with a line break between turns, so that no tool's output is ever graded.
   */
  text: string;
  /** Completions of one prompt share this number. */
  group: number;
  /** Its index within the group. */
  sample: number;
  /** Sampled ids, stop id included. Absent for text read from a file. */
  tokens?: readonly number[];
  /** The prompt's ids, and the generator's values for each token. Present in training only. */
  context?: readonly number[];
  logProbs?: readonly number[];
  entropies?: readonly number[];
  finish: Finish;
  /** Where each step ends in `text`, for a row that came already cut into steps. */
  stepEnds?: readonly number[];
  /** Of an episode: at least one. */
  turns?: readonly Turn[];
  /** Of an episode whose environment said whether it succeeded. */
  success?: boolean;
  /** Set by the mixture: the raw scores that `text` was given ahead of its batch, which are not asked for again. */
  known?: { text: string; scores: Record<string, DetailedScore> };
}

/** Where a step ends. The next begins there, and the last ends with the completion. */
export interface StepEnd {
  characters: number;
  /** Among the sampled ids, where there are any. */
  tokens?: number;
}

export interface StepScore extends StepEnd {
  /** Null for a step that could not be scored. */
  value: number | null;
}

/** A branch of a rollout: its first `kept` tokens, then the ids of `cue`, then those of `answer`, which are scored. */
export interface ForcedAnswer {
  kept: number;
  cue: number[];
  answer: number[];
}

export interface DetailedScore {
  /** Null is a missing reward: it is counted and shown, and never stands for zero. */
  value: number | null;
  /** A reward for each token, besides `value`. A step's reward sits on the step's last token. */
  perToken?: readonly number[];
  /** A signal for each step, which is stored and shown. It pays nothing until a part turns it into credit. */
  steps?: readonly StepScore[];
  /** Likewise, from a reward whose every token is a step. */
  tokenScores?: readonly number[];
  /** The same signal before the first step, where it has a value there. */
  before?: number;
  /** From a reward that makes several checks, such as tests: whether each passed. */
  checks?: readonly boolean[];
  extracted?: string | null;
  /** Other numbers. Each one's mean over a step is recorded as `<reward>/<key>`. */
  metrics?: Record<string, number>;
  /** Why this value, or why it is missing. */
  reason?: string;
  /** The value is missing because the row's gold answer is absent or unreadable, which is no failure of the reward. */
  lacksGold?: boolean;
  /** The user's function returned nothing for this row, and named no fault. */
  declined?: boolean;
  /**
   * From a reward that read the gold answer's likelihood. The rollout's first `trace` tokens led up to it, and `slopes`
   * is the reward's gradient in the log-probability of each token of the answer. Stores hold it under this name.
   */
  probe?: ForcedAnswer & { trace: number; slopes: number[] };
  /** Set by the mixture: the row is of a dataset that this reward does not score, or it was deferred and not asked. */
  skipped?: boolean;
  /** Set by the mixture: what it paid before its weight, where that is not `value`. */
  paid?: number | null;
}

export type Score = number | null | DetailedScore;

/** JSON values that outlast a run, for answers that are slow or dear to get. A key is a hash of all that decides one. */
export interface Memo {
  get(key: string): unknown;
  set(key: string, value: unknown): void;
  /** For answers that may not hold tomorrow: only this run and its resumes see them, or outside a run this command. */
  unshared?: Memo;
}

export interface RewardContext {
  /** From 1 in training; 0 outside it. */
  step: number;
  /** The number of the stage's last step, in training. */
  totalSteps?: number;
  /** The rollouts' token limit, where there is one. */
  maxTokens?: number;
  /** In training: the task, and how the rollouts were sampled. */
  task?: Task;
  rollout?: RolloutSettings;
  /** Where a run's stored rollouts are scored again: its data. */
  dataset?: DatasetSpec;
  /** `policy`, `reference` or the name of an earlier stage. Throws a user error where no model is loaded. */
  model(name: string): Promise<ModelHandle>;
  signal?: AbortSignal;
  /** Adds a number to this step's metrics, in training. */
  log?(name: string, value: number): void;
  memo?: Memo;
  /** For a `deferred` reward: each completion's main reward. */
  knownOutcomes?: ReadonlyMap<Completion, number | null>;
}

/** The part of the context that reaches another process. */
export type FunctionContext = Pick<RewardContext, 'step' | 'totalSteps' | 'maxTokens'>;

/** What reaches another process. With the key `split`, it has the text of each step. */
export type FunctionCompletion = Completion & { steps?: string[] };

/** True counts as 1, and false as 0. Beside `steps`, one for each of the completion's, `value` defaults to their mean. */
export type FunctionScore =
  Score | boolean | (Partial<Omit<DetailedScore, 'steps'>> & { steps: readonly (number | boolean | null)[] });

/** What the file of a `module` reward exports. */
export type RewardFunction = (
  completions: FunctionCompletion[],
  context: FunctionContext,
) => (FunctionScore | Promise<FunctionScore>)[] | Promise<FunctionScore[]>;
