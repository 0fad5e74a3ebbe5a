import type { ProblemList, Task } from '../data/types.js';
import type { Scorer } from '../model/scorer.js';
import type { Tokenizer } from '../model/types.js';
import type { Lesson } from './batch.js';
import type { RolloutSettings } from './common.js';
import type { LossContext } from './context.js';

/** A model of a part's own. It starts as a copy of the policy, or under LoRA of its adapter, and is checkpointed. */
export interface Learner {
  /** Whether `update` is called on it, which holds gradients and moments. Otherwise only `blend` changes it. */
  optimised: boolean;
  /** Scalar outputs for each token, which start at 0. */
  values?: number;
  /** Starts as this model instead, named as in `Part.models`. */
  source?: string;
}

/** The stage that a part finds itself in. */
export interface Setting {
  task: Task;
  /** The usable training problems. */
  problems: ProblemList;
  tokenizer: Tokenizer;
  contextLength: number;
  steps: number;
  /** Absent in a stage that samples nothing. */
  rollout?: RolloutSettings & { type: string };
  /** Whether it has an environment, so that its rollouts have turns. */
  episodes?: boolean;
  /** The most turns of an episode. */
  maxTurns?: number;
  /** The names of its rewards. */
  rewards: readonly string[];
  /** Its parts that declare `traits`, in the order of the loop. */
  parts?: readonly { name: string; traits: readonly Trait[] }[];
  /** The names of the stages before it. */
  stages: readonly string[];
  /** Of `policy`, or of a model that a part has named. Undefined for a language model. */
  scorerOf: (name: string) => Scorer | undefined;
  /** Of those same models. */
  tokenizerOf: (name: string) => Tokenizer;
  /** In a reward-model stage, whether a group's completions are compared instead of labelled. */
  compares: boolean;
}

/**
 * What passes from part to part.
 * - `outcome` is the main reward, `score:<name>` any reward, and `steps:<name>` its step scores. A reward writes the
 *   latter as `steps`. `checks` are the results of single tests.
 * - `reward` is the mixture, `terms` its summands, and `token-rewards` what shapers add to it.
 * - `probes` are rollouts of that origin, and `subproblems` the ladders that a rollout step gives to some tries.
 * - `update` is whatever is trained on, and how. A part that writes it always acts.
 */
export type Signal =
  | 'outcome'
  | `${'score' | 'steps'}:${string}`
  | 'steps'
  | 'checks'
  | 'reward'
  | 'terms'
  | 'token-rewards'
  | 'advantages'
  | 'probes'
  | 'subproblems'
  | 'update'
  | 'everything';

/**
 * What one part may need to know of another.
 * - A sampler that `deals-epochs` asks no problem twice before it has asked them all.
 * - A filter that `drops-uniform` groups leaves none whose rollouts all fared alike, and one that `drops-all-wrong` none
 *   without a right rollout. One that `needs-all-wrong` acts only on those.
 * - A modifier that `leaves-one-pair` keeps one right and one wrong rollout of a group.
 * - An estimator that `ignores-peers` gives a rollout the same advantages whatever else is in its group.
 * - A reward that `scores-every-token` leaves no token outside its steps.
 * - A rollout step that `adds-columns` gives its rollouts' problems columns that the data lacks.
 */
export type Trait =
  | 'deals-epochs'
  | 'drops-uniform'
  | 'drops-all-wrong'
  | 'needs-all-wrong'
  | 'leaves-one-pair'
  | 'ignores-peers'
  | 'scores-every-token'
  | 'adds-columns';

/** Why a part can do nothing, and what to do about it. Each goes on a sentence that is begun elsewhere. */
export interface Idleness {
  why: string;
  remedy: string;
}

/** What any part may have, whatever its seam. */
export interface Part {
  /**
   * Where they are not the usual ones of its seam (src/train/flow.ts). A user's part that declares no `reads` is taken
   * to read `everything`. Both are looked at after `preflight`.
   */
  reads?: readonly Signal[];
  writes?: readonly Signal[];
  /** What it writes takes the place of what earlier parts wrote, instead of changing it. */
  overwrites?: boolean;
  /** Choices that two parts cannot share, such as `where a completion starts`. A stage in which two make one is refused. */
  decides?: readonly string[];
  traits?: readonly Trait[];
  /** Of a rollout step or a modifier: it acts after those that are not `last`, since it needs their final results. */
  last?: boolean;
  /** Of a reward whose scores are not all 0 or 1: the least and the most. It too is looked at after `preflight`. */
  range?: readonly [number, number];
  /** Refuses a new run, for a cause that `reads` and `writes` do not show. `paid` are the rewards that are mixed. */
  idle?(setting: Setting & { paid: readonly string[] }): Idleness | undefined;
  /** JSON data that lasts across steps. It is saved with every checkpoint, and assigned back on resume. */
  state?: unknown;
  /**
   * The frozen models that it will ask for, so that memory can be planned: `reference`, an earlier stage, a finished
   * run, a folder or a Hugging Face id.
   */
  models?: readonly string[];
  /** Where it samples more completions to a prompt at once than `rollout.group`: how many, so that memory can be planned. */
  mostReplies?(group: number): number;
  /** It samples from the middle of a completion, or takes completions from outside the environment, so a stage that has one refuses it. */
  singleTurn?: boolean;
  /** By the name that `context.model` takes. They may be changed only in `learn`. */
  learners?: Readonly<Record<string, Learner>>;
  /**
   * Called once: before any stage trains and in a dry run, or when a controller has the part made anew. Throws a
   * UserError that says what the part lacks.
   */
  preflight?(setting: Setting): void | Promise<void>;
  /** Called once a step, after the policy's updates, when the step can no longer be dropped. */
  learn?(lesson: Lesson, context: LossContext): void | Promise<void>;
  /** Releases processes and connections. Called once, however the run ends. */
  close?(): void | Promise<void>;
}
