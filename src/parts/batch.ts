// What an RL step works on: prompts, their rollouts, and the examples that the losses see.
import type { Problem } from '../data/types.js';
import type { Continuation, OptimizerStep } from '../model/types.js';
import type { Completion, DetailedScore } from './scores.js';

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
