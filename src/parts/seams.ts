// The seams of the loop, in its order: sampler -> rollout steps -> rewards -> mixer -> filters -> shapers -> advantage
// -> modifiers -> losses -> optimizer. Parts see plain data and model handles; never the store or a device's tensors.
import type { Problem, ProblemList } from '../data/types.js';
import type { OptimizerStep } from '../model/types.js';
import type { Example, Group, Mixture, Prompt, Role, Rollout, Slot } from './batch.js';
import type { RolloutSettings } from './common.js';
import type { BatchContext, LossContext, LossTerm, SamplingContext, StepContext, Summand } from './context.js';
import type { Part } from './part.js';
import type { Completion, DetailedScore, RewardContext, Score } from './scores.js';
import type { Episode, EpisodeContext, ToolFunction } from './shared/episode/types.js';

export type * from './batch.js';
export type * from './context.js';
export type * from './part.js';
export type * from './scores.js';
export type * from './shared/episode/types.js';

export interface Sampler extends Part {
  /** Indices into `problems`. In an `rl` stage, `context` is a `SamplingContext`. */
  pick(count: number, problems: ProblemList, context: StepContext): number[] | Promise<number[]>;
  /** In an `rl` stage, how to ask the problem at this position of a pick. By default, as it stands. */
  pose?(problem: Problem, position: number, context: StepContext): Problem;
  /** Told afterwards how each picked prompt fared: `groups[i]` belongs to `prompts[i]`. */
  observe?(prompts: readonly Prompt[], groups: readonly Group[], context: StepContext): void;
}

/** The rest of generation: the later steps' `generate`, and at last the policy. */
export type Generate = (slots: readonly Slot[], context: SamplingContext) => Promise<Rollout[]>;

/** What a step has generated so far. `slots` are the plain tries, as they were planned. */
export interface Sampled {
  prompts: readonly Prompt[];
  slots: readonly Slot[];
  rollouts: readonly Rollout[];
}

/** Has any of these hooks. They are called in this order, each on every step that has it, so steps combine. */
export interface RolloutStep extends Part {
  /** How to ask the problem of the group with this number. */
  pose?(problem: Problem, group: number, context: StepContext): Problem;
  /** How many tries each prompt gets. By default, `rollout.group`. */
  allocate?(prompts: readonly Prompt[], context: SamplingContext): number[] | Promise<number[]>;
  /** Changes the tries before they are generated: their prefixes, prompts or seeds. */
  start?(slots: readonly Slot[], context: SamplingContext): Slot[] | Promise<Slot[]>;
  /** Calls `next` as it sees fit: in rounds, on some of the slots, or with other settings. */
  generate?(slots: readonly Slot[], next: Generate, context: SamplingContext): Promise<Rollout[]>;
  /** More rollouts to add. It clears `trained` on those that they take the place of. */
  continue?(sampled: Sampled, context: SamplingContext): Promise<Rollout[]>;
  /** Makes all the rollouts itself, in place of the last four, and so goes with no other step. */
  rollOut?(
    prompts: readonly Prompt[],
    settings: RolloutSettings,
    context: SamplingContext,
  ): Promise<(Omit<Rollout, keyof Role> & Partial<Role>)[]>;
  /** As a sampler's. */
  observe?: Sampler['observe'];
}

export interface Tool extends Part {
  functions: readonly ToolFunction[];
  /** It was written for TRL, so its episodes are laid out as there: see `Turn`. */
  likeTrl?: boolean;
}

export interface Environment extends Partial<Tool> {
  /** Texts that end a turn, besides the end of a completion and of a tool call. */
  stops?: readonly string[];
  /** Null where it has no room until others have closed. The episode is then begun again later. */
  reset(context: EpisodeContext): Episode | null | Promise<Episode | null>;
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
   * The groups to go on with. A rollout that it leaves out is dropped: it is still stored and measured, but no longer
   * `trained`. One that it adds is a replay, and comes from `restoreRollout`. With `rollout.retries`, a filter is called
   * on the new groups of each try.
   */
  keep(groups: readonly Group[], context: StepContext): Group[] | Promise<Group[]>;
}

/** A value for each rollout of `groups.flat()`, which the loop puts on that rollout. */
type EachRollout<T> = T[] | Promise<T[]>;

export interface Shaper extends Part {
  /** Rewards to add to each token. The stored reward does not include them. */
  shape(groups: readonly Group[], context: BatchContext): EachRollout<ArrayLike<number>>;
}

export interface AdvantageEstimator extends Part {
  /** An advantage for each token. */
  estimate(groups: readonly Group[], context: BatchContext): EachRollout<ArrayLike<number>>;
}

/** Has any of these hooks, which are called in this order. `advantages` lists the rollouts' own. */
export interface AdvantageModifier extends Part {
  /** As a filter's, but what it drops has counted in the baselines, and what it replays brings its advantages. */
  keep?(groups: readonly Group[], context: BatchContext): Group[] | Promise<Group[]>;
  /** New advantages, which may be the same arrays. */
  modify?(advantages: Float32Array[], groups: readonly Group[], context: BatchContext): EachRollout<ArrayLike<number>>;
  /** A factor on each rollout's `weight`. */
  weigh?(advantages: Float32Array[], groups: readonly Group[], context: BatchContext): EachRollout<number>;
}

export interface Loss extends Part {
  /** What a token's gradient depends on. Any but `token` gets `context.current`. */
  scope: 'token' | 'sequence' | 'group';
  /** It learns from the rollouts that it is given even where their rewards are all equal. */
  imitates?: boolean;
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
  /** Of each moment, in every model that the stage trains. */
  bits?: 8 | 32;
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
  rollout: RolloutStep;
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
