// What the losses of a reward-model or prm stage train on, and the work that they share.
import type { Problem } from '../../../data/types.js';
import { outputsOf } from '../../../model/scorer.js';
import type { Scorer } from '../../../model/scorer.js';
import type { Objective } from '../../../model/types.js';
import { UserError } from '../../../util/errors.js';
import { uniformAt } from '../../../util/random.js';
import { Positive, Type } from '../../options.js';
import type { Example, LossContext, Setting } from '../../seams.js';
import { indicesByGroup } from '../generation/slots.js';
import type { Encoded } from './encode.js';
import { valuesAt } from './read.js';

/** A group that is compared holds its chosen completion first, and then those that it beats. */
export interface ScorerExample extends Example, Encoded {
  problem: Problem;
  text: string;
  /** For each place: a rating, or null where it has none. Absent where completions are compared. */
  labels?: (number | null)[];
}

export const weightOption = Type.Number({ default: 1, description: 'Multiplies this loss.' });

export const shareOption = Positive(1, 'Each member of an ensemble trains on its own random share of the problems.', 1);

export const inShare = (share: number, seed: number, member: number, { dataset = '', id }: Problem): boolean =>
  share === 1 || uniformAt(seed, 'member share', member, dataset, id) < share;

/** The scorer that the stage trains. `needs` is whether the loss compares completions or reads their labels. */
export function trainedScorer(setting: Setting, name: string, needs?: 'pairs' | 'labels'): Scorer {
  const scorer = setting.scorerOf('policy');
  if (!scorer) throw new UserError(`the loss "${name}" needs a stage of the type reward-model or prm.`);
  if (needs && setting.compares !== (needs === 'pairs')) {
    const [has, other] = setting.compares ? ['compares completions', 'bradley-terry'] : ['has labels', 'score-label'];
    throw new UserError(`the loss "${name}" needs ${needs}, but this stage ${has}. Replace it with ${other}.`);
  }
  return scorer;
}

/** Indices of each chosen completion with each completion that it beats. */
export const comparisonsOf = (examples: readonly Example[]): [chosen: number, rejected: number][] =>
  indicesByGroup(examples).flatMap(([chosen, ...others]) =>
    others.map((rejected): [number, number] => [chosen!, rejected]),
  );

/** A loss on whole completions' scores. It reads `scores` and fills `slopes`, both [example][output]. */
export class CompletionScores {
  readonly scores: number[][];
  readonly slopes: Float64Array[];

  constructor(
    private readonly scorer: Scorer,
    private readonly examples: readonly ScorerExample[],
    { current }: Pick<LossContext, 'current'>,
  ) {
    this.scores = examples.map(({ places }, index) => valuesAt(scorer, current![index]!.values!, places).at(-1)!);
    this.slopes = examples.map(() => new Float64Array(outputsOf(scorer)));
  }

  readonly objective: Objective = ({ sequence, token }, _, { values }) => {
    const width = outputsOf(this.scorer);
    sequence.forEach((index, at) => {
      if (token[at] !== this.examples[index]!.places.at(-1)) return;
      this.slopes[index]!.forEach((slope, output) => (values![at * width + output]! += slope));
    });
    return 0;
  };
}
