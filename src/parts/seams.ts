// The seams of the loop: sampler -> rollout -> rewards -> mixer -> filters -> shapers -> advantage ->
// modifiers -> losses -> optimizer.
// Parts see plain data and model handles; never the store, the terminal or a device's tensors.
import type { Problem, ProblemList } from '../data/types.js';
import type { OptimizerStep } from '../model/types.js';
import type { Example, Group, Mixture, Prompt, Rollout } from './batch.js';
import type { RolloutSettings } from './common.js';
import type { BatchContext, LossContext, LossTerm, SamplingContext, StepContext, Summand } from './context.js';
import type { Part } from './part.js';
import type { Completion, DetailedScore, RewardContext, Score } from './scores.js';
import type { Episode, EpisodeContext, ToolFunction } from './shared/episode/types.js';

export type * from './batch.js';
export type * from './context.js';

export interface Sampler extends Part {
  /** Indices into `problems`. In an `rl` stage, `context` is a `SamplingContext`. */
  pick(count: number, problems: ProblemList, context: StepContext): number[] | Promise<number[]>;
  /** In an `rl` stage, how to ask the problem at this position of a pick. By default, as it stands. */
  pose?(problem: Problem, position: number, context: StepContext): Problem;
  /** Told afterwards how each picked prompt fared: `groups[i]` belongs to `prompts[i]`. */
  observe?(prompts: readonly Prompt[], groups: readonly Group[], context: StepContext): void;
}

export interface RolloutStrategy extends Part {
  rollOut(prompts: readonly Prompt[], settings: RolloutSettings, context: SamplingContext): Promise<Rollout[]>;
  /** As a sampler's. */
  observe?: Sampler['observe'];
}

export interface Tool extends Part {
  functions: readonly ToolFunction[];
}

export interface Environment extends Part {
  /** Texts that end a turn, besides the end of a reply and of a tool call. */
  stops?: readonly string[];
  reset(context: EpisodeContext): Episode | Promise<Episode>;
}

export interface Reward extends Part {
  /** It is scored after the others, and only on the completions that its gates let it be paid for. */
  deferred?: boolean;
  /** Sees the whole batch, and returns one score for each completion, in order. */
  score(completions: readonly Completion[], context: RewardContext): Score[] | Promise<Score[]>;
}

/** One reward's scores for a batch, with its place in the mixture. */
export interface Component {
  name: string;
  weight: number;
  /** Whether it is the recipe's main reward, which `outcome` stands for. */
  outcome: boolean;
  priority: number;
  /** Whether its gates let each completion be paid. Null where they read a missing score. */
  open: (boolean | null)[];
  /** After everything but its gates and its weight. */
  scores: DetailedScore[];
}

export interface Mixer extends Part {
  mix(components: readonly Component[], completions: readonly Completion[], context: RewardContext): Mixture[];
}

export interface Filter extends Part {
  /**
   * What it leaves out is still stored, and still counts in the step's reward and accuracy. With `rollout.retries`, it
   * is called on the new groups of each try.
   */
  keep(groups: readonly Group[], context: StepContext): Group[] | Promise<Group[]>;
}

export interface Shaper extends Part {
  /** For each rollout of `groups.flat()`, rewards to add to its tokens. The stored reward does not include them. */
  shape(groups: readonly Group[], context: BatchContext): ArrayLike<number>[] | Promise<ArrayLike<number>[]>;
}

export interface AdvantageEstimator extends Part {
  /** For each rollout of `groups.flat()`, an advantage for each token. */
  estimate(groups: readonly Group[], context: BatchContext): Float32Array[] | Promise<Float32Array[]>;
}

/** `advantages` are as `estimate` returns them. The result has an entry for each rollout of `groups.flat()`. */
type ForEachRollout<T> = (
  advantages: Float32Array[],
  groups: readonly Group[],
  context: BatchContext,
) => T[] | Promise<T[]>;

export interface Recomposition {
  examples: readonly Example[];
  /** Batches that each get their own updates, after those of `examples`. */
  after?: readonly (readonly Example[])[];
}

/** Has any of these hooks, which are called in this order. */
export interface AdvantageModifier extends Part {
  /** False drops a rollout from the losses and their divisors. Unlike a filter's, it has counted in the baselines. */
  select?: ForEachRollout<boolean>;
  /** Returns the same shapes, and may change them in place. */
  modify?: ForEachRollout<Float32Array>;
  /** A factor on the rollout's `Example.weight`. */
  weigh?: ForEachRollout<number>;
  /**
   * Once every modifier has had the others: drops examples, or adds some that it kept from earlier steps. Those have
   * groups below 0, and are left out of the `Lesson`.
   */
  recompose?(examples: readonly Example[], context: BatchContext): Recomposition;
}

export interface Loss extends Part {
  /** What a token's gradient depends on. Any but `token` gets `context.current`. */
  scope: 'token' | 'sequence' | 'group';
  /** It learns from the rollouts that it is given even where their rewards are all equal. */
  imitates?: boolean;
  /** Asks for `context.current` whatever the scope. */
  previews?: boolean;
  /** Asks for `context.old`. */
  readsOldPolicy?: boolean;
  /**
   * What it reads besides log-probabilities and entropies. It gets more alternatives if another loss asks for more,
   * and fewer if the model has fewer ids. They are the same ids in `context.current` and in `objective`.
   */
  readout?: Summand['readout'];
  prepare(examples: readonly Example[], context: LossContext): LossTerm | Promise<LossTerm>;
}

export interface Optimizer extends Part {
  settings(lr: number): OptimizerStep;
}

/** Sets a number of the recipe before each step. */
export interface Controller extends Part {
  /** The least and the largest value that it can give. */
  range: readonly [number, number];
  value(step: number, totalSteps: number): number;
  /** Called after each step. `read` gives one of its metrics, or NaN where that has no value. */
  observe?(read: (metric: string) => number): void;
}

/** An algorithm is only a preset: the lowest layer of a recipe. */
export interface Algorithm extends Part {
  preset: Record<string, unknown>;
}

export interface Seams {
  algorithm: Algorithm;
  sampler: Sampler;
  rollout: RolloutStrategy;
  environment: Environment;
  tool: Tool;
  reward: Reward;
  mixer: Mixer;
  filter: Filter;
  shaper: Shaper;
  advantage: AdvantageEstimator;
  modifier: AdvantageModifier;
  loss: Loss;
  optimizer: Optimizer;
  controller: Controller;
}

export type Seam = keyof Seams;
