// What the loop hands to a part at each point of a step.
import type { Task } from '../data/types.js';
import type { Objective, Readout, TokenOutputs } from '../model/types.js';
import type { Example, Rollout, ScoredRollout } from './batch.js';
import type { RolloutSettings } from './common.js';
import type { RewardContext } from './scores.js';
import type { Player } from './shared/episode/types.js';

export interface StepContext extends RewardContext {
  totalSteps: number;
  task: Task;
  /** Where the stage has an environment. */
  agent?: Player;
  /** With `updates.round`: this round's first step, whose policy samples the batch, and its length. */
  round?: { firstStep: number; steps: number };
  /** Adds a number to this step's metrics. Of several, as with `rollout.retries`, the last counts unless `merge` is given. */
  log(name: string, value: number, merge?: 'add' | 'max'): void;
}

/** For the parts that need rewards while they sample. */
export interface SamplingContext extends StepContext {
  rollout: RolloutSettings;
  /** The main reward's scores, after its `noise`. It is asked only once about a rollout. */
  outcomes(rollouts: readonly Rollout[]): Promise<(number | null)[]>;
  /** By all the rewards, as a batch of their own. Nothing is stored. */
  score(rollouts: readonly Rollout[]): Promise<ScoredRollout[]>;
}

/** For the parts that see the whole batch that a step will train on. */
export interface BatchContext extends StepContext {
  temperature: number;
  /** All of the step's rollouts, with the probes and those that were dropped. */
  rollouts: readonly ScoredRollout[];
}

/**
 * What a ratio is taken against: the trainer's own log-probabilities at the weights that sampled a rollout. Where those
 * weights are gone, as for a replay, the generator's stand in, and the importance weight is 1.
 */
export interface OldPolicy {
  /** `current` is the token's log-probability in this update. */
  logProb(example: Example, token: number, current: number): number;
  /** The truncated importance ratio of `old` to the generator. It carries no gradient. */
  weight(example: Example, token: number, old: number): number;
}

export interface LossContext extends StepContext {
  temperature: number;
  /** In an `rl` stage: see `BatchContext`. */
  rollouts?: readonly ScoredRollout[];
  /** See `Loss.readsOldPolicy`. Absent where the generator is exact, so that `Rollout.logProbs` are the old policy's. */
  old?: OldPolicy;
  /** The policy's outputs on the examples, from a gradient-free pass: see `Loss.scope`. */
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
  readout?: Pick<Readout, 'alternatives' | 'hidden' | 'valuesOnly'>;
}
