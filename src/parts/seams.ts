// The seams of the loop: sampler -> rollout -> rewards -> mixer -> filters -> shapers -> advantage ->
// modifiers -> losses -> optimizer.
// Parts see plain data and model handles; never the store, the terminal or a device's tensors.
import type { Problem, ProblemList, Task } from '../data/types.js';
import type { Continuation, Objective, OptimizerStep, Readout, TokenOutputs } from '../model/types.js';
import type { RolloutSettings } from './common.js';
import type { Agent } from './episode/agent.js';
import type { Environment, Tool } from './episode/types.js';
import type { Part } from './part.js';
import type { Completion, DetailedScore, Reward, RewardContext } from './reward/types.js';

export interface StepContext extends RewardContext {
  totalSteps: number;
  task: Task;
  /** Where the stage has an environment. */
  agent?: Agent;
  /** With `updates.round`: this round's first step, whose policy samples the batch, and its length. */
  round?: { firstStep: number; steps: number };
  /** Adds a number to this step's metrics. */
  log(name: string, value: number): void;
}

/** A problem chosen for this step. Its rollouts form the group with this number. */
export interface Prompt {
  problem: Problem;
  /** Its index among the usable training problems. */
  index: number;
  group: number;
  context: number[];
}

export interface Rollout extends Completion {
  context: readonly number[];
  tokens: readonly number[];
  /** The sampler's, for each token. */
  logProbs: readonly number[];
  entropies: readonly number[];
  /** 1 for a token that the policy wrote, 0 for one that it was given, such as tool output. Absent: it wrote all. */
  written?: Uint8Array;
  /** The `sample`, within its group, of the rollout that it branched from. */
  parent?: number;
  /** The step whose policy sampled it. */
  sampledAt: number;
  /** It is scored and stored, but belongs to no `Group`: it is never trained on, and stays out of the metrics. */
  probe?: boolean;
  /** It is trained on, but is no plain try at its prompt, so it stays out of the metrics and of what samplers observe. */
  extra?: boolean;
  /** The reverse: it counts as a try at its prompt, but later ones are trained on in its place. */
  superseded?: boolean;
  /** Weights other than the policy's sampled it, and `logProbs` are theirs. */
  offPolicy?: boolean;
  /** A wrong rollout of an earlier try, for a loss to rank this one above. */
  rival?: Rollout;
}

/** What one reward adds to a mixture: `weight` times `value`. */
export interface MixtureTerm {
  weight: number;
  /** Its rewards on tokens included. 0 where its condition fails, and null where it is missing. */
  value: number | null;
}

export interface Mixture {
  /** Null is missing: the rollout stays out of every baseline and is not trained on. */
  reward: number | null;
  /** Rewards on single tokens, besides `reward`. */
  tokenRewards?: number[];
  /** From a mixer that adds the rewards up: one for each, in the recipe's order. */
  terms?: MixtureTerm[];
}

export interface Scored {
  /** Each reward's raw score, by name. */
  scores: Record<string, DetailedScore>;
  /** The main reward's score, after its `noise`. */
  outcome: number | null;
}

export interface ScoredRollout extends Rollout, Mixture, Scored {
  /** By the task's own checker; null where it has none. */
  correct: boolean | null;
}

/** Groups may differ in size. */
export type Group = readonly ScoredRollout[];

/** For the parts that need rewards while they sample. */
export interface SamplingContext extends StepContext {
  rollout: RolloutSettings;
  /** The main reward's scores, after its `noise`. A rollout that is then returned as it is, is not scored by it again. */
  outcomes(rollouts: readonly Rollout[]): Promise<(number | null)[]>;
  /** By all the rewards, as a batch of their own. Nothing is stored. */
  score(rollouts: readonly Rollout[]): Promise<ScoredRollout[]>;
}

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

/** For the parts that see the whole batch that a step will train on. */
export interface BatchContext extends StepContext {
  temperature: number;
  probes: readonly ScoredRollout[];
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

/** A sequence to train on: a rollout with its advantages, or a demonstration. */
export interface Example extends Continuation {
  group: number;
  /** 0 for a token that no loss may touch. Absent: all count. */
  mask?: Uint8Array;
  /** Multiplies its share of every loss, and leaves the divisors alone. At 0 it is not run backward. Absent: 1. */
  weight?: number;
  rollout?: ScoredRollout;
  advantages?: Float32Array;
}

/** What a step trained on, for the parts that learn beside the policy. */
export interface Lesson {
  /** Each optimizer step's examples, in order. */
  minibatches: readonly (readonly Example[])[];
  /** The policy's settings for this step. */
  optimizer: OptimizerStep;
}

/**
 * What a ratio is taken against: the trainer's own log-probabilities at the weights that sampled a rollout. Where those
 * weights are gone, as for a replay, the sampler's stand in, and the importance weight is 1.
 */
export interface OldPolicy {
  /** `current` is the token's log-probability in this update. */
  logProb(example: Example, token: number, current: number): number;
  /** The truncated importance ratio of `old` to the sampler. It carries no gradient. */
  weight(example: Example, token: number, old: number): number;
}

export interface LossContext extends StepContext {
  temperature: number;
  /** See `Loss.readsOldPolicy`. Absent where the sampler is exact, so that `Rollout.logProbs` are the old policy's. */
  old?: OldPolicy;
  /** The policy's outputs on the examples, from a gradient-free pass: see `Loss.scope` and `Loss.previews`. */
  current?: TokenOutputs[];
  /** In `prepare`: the update's learning rate, and its other losses, prepared afresh so that they can be measured. */
  update?: { lr: number; others(): Promise<Summand[]> };
}

/** A loss on one optimizer step's examples. Its divisors are fixed here, before any split into micro-batches. */
export interface LossTerm {
  /** Sequences of its own, such as reference solutions. `touches` and `objective` then index these instead. */
  examples?: readonly Example[];
  /** Added to the reported loss: what `objective` leaves out, since it belongs to no one token. */
  offset?: number;
  /** Multiplies every other loss of this update. */
  othersFactor?: number;
  /** False lets an example that would get no gradient skip the forward and backward passes. */
  touches(example: number): boolean;
  objective: Objective;
  /** Called after the update. */
  metrics?(): Record<string, number>;
}

/** One term of a sum of losses, with the examples that it indexes. */
export interface Summand {
  term: Pick<LossTerm, 'touches' | 'objective'>;
  examples: readonly Example[];
  factor: number;
  readout?: Loss['readout'];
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
  readout?: Pick<Readout, 'alternatives' | 'hidden' | 'valuesOnly'>;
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
