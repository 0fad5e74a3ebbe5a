// What an RL step works on: prompts, their rollouts, and the examples that the losses see.
import type { Problem } from '../data/types.js';
import type { Continuation, OptimizerStep, Trace } from '../model/types.js';
import type { Completion, DetailedScore } from './scores.js';

/** A problem chosen for this step. Its rollouts form the group with this number. */
export interface Prompt {
  problem: Problem;
  /** Its index among the usable training problems. */
  index: number;
  group: number;
  /** The prompt ids. */
  context: number[];
}

/**
 * How a rollout came to be: as a plain `try` at its prompt; as a `probe`, which is only scored; as a `branch` of
 * another; as a `retry` after a failure; as a `rewrite` of another, which the policy did not sample; as the problem's
 * `reference` solution; or as a `replay` of an earlier one.
 */
export type Origin = 'try' | 'probe' | 'branch' | 'retry' | 'rewrite' | 'reference' | 'replay';

/** A rollout's part in its step. Every rollout is scored and stored, whatever its role. */
export interface Role {
  origin: Origin;
  /** Whether it is on its way to the losses. To drop a rollout is to clear this. */
  trained: boolean;
  /** Whether it counts in the step's metrics, and in what parts `observe`. */
  measured: boolean;
}

export interface Rollout extends Completion, Role {
  /** The prompt ids. */
  context: readonly number[];
  tokens: readonly number[];
  /** For each token, as it was generated. */
  logProbs: readonly number[];
  entropies: readonly number[];
  /** The response mask: 1 for a token that the policy wrote, 0 for one that it was given. Absent: it wrote all. */
  written?: Uint8Array;
  /** The `sample`, within its group, of the rollout that it branches from, retries or rewrites. */
  parent?: number;
  /** The step whose policy generated it. */
  sampledAt: number;
  /** Weights other than the policy's generated it, and `logProbs` are theirs. */
  offPolicy?: boolean;
  /** What the policy chose as it generated, such as experts. It repeats those choices when it trains on the rollout. */
  trace?: Trace;
}

/** The start of a completion: the first tokens of another rollout, or tokens that the policy is given. */
export type Prefix = Pick<Rollout, 'tokens' | 'logProbs' | 'entropies' | 'written'>;

/** A rollout that is yet to be generated. By default it is a plain try. */
export interface Slot extends Pick<Rollout, 'problem' | 'context' | 'group' | 'sample' | 'parent'> {
  /** Alone decides its random draws. */
  seed: number;
  role?: Role;
  /** It is part of the rollout, and counts against `max_tokens`. At least one token is generated after it. */
  prefix?: Prefix;
  /** Stands in for `max_tokens`. */
  maxTokens?: number;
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
  /** `<step>/<group>/<sample>`, which is also its key in the store. */
  id: string;
  /** By the task's own checker; null where it has none. */
  correct: boolean | null;
  /** Its whole reward before any shaper, as it is stored. */
  earned: number | null;
  /** For each token, once they have been estimated. */
  advantages?: Float32Array;
  /** Multiplies its share of every loss, and leaves the divisors alone. */
  weight: number;
  /** Of a replay: the origin that it had at first. */
  firstOrigin?: Origin;
  /** Of a replay: it is trained on in updates of its own, after the step's other rollouts. */
  apart?: boolean;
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
  /** Each optimizer step's examples, in order, without the groups that are only replayed. */
  minibatches: readonly (readonly Example[])[];
  /** The policy's settings for this step. */
  optimizer: OptimizerStep;
}
