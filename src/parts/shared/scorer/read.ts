// Runs a scorer, and picks its heads' values out of the outputs.
import { outputsOf } from '../../../model/scorer.js';
import type { Scorer } from '../../../model/scorer.js';
import type { ModelHandle } from '../../../model/types.js';
import { range } from '../../../util/collections.js';
import { UserError } from '../../../util/errors.js';
import { suggest } from '../../../util/suggest.js';
import type { RewardContext } from '../../scores.js';
import { lengthOf } from './encode.js';
import type { Encoded } from './encode.js';

export type ScorerModel = ModelHandle & { scorer: Scorer };

export function requireScorer(scorer: Scorer | undefined, name: string): Scorer {
  if (scorer) return scorer;
  throw new UserError(
    `"${name}" is a language model, not a scorer. Name a stage or a run of the type reward-model or prm, or a ` +
      'sequence or token classifier.',
  );
}

export async function scorerNamed(name: string, context: Pick<RewardContext, 'model'>): Promise<ScorerModel> {
  const model = await context.model(name);
  requireScorer(model.scorer, name);
  return model as ScorerModel;
}

/** Each member's output for a head, which is by default the first. */
export function outputsOfHead({ heads, members }: Scorer, head = heads[0]!): number[] {
  if (!heads.includes(head)) throw new UserError(`the scorer has no head "${head}".${suggest(head, heads)}`);
  return range(members).map((member) => heads.indexOf(head) * members + member);
}

/** [place][output]. */
export function valuesAt(scorer: Scorer, values: Float32Array, places: readonly number[]): number[][] {
  const width = outputsOf(scorer);
  return places.map((place) => [...values.subarray(place * width, (place + 1) * width)]);
}

/** [sequence][place][output]. Undefined for a sequence that does not fit the scorer's context. */
export async function readScores(
  model: ScorerModel,
  sequences: readonly Encoded[],
  signal?: AbortSignal,
): Promise<(number[][] | undefined)[]> {
  const fits = (sequence: Encoded): boolean => lengthOf(sequence) <= model.contextLength;
  const outputs = (await model.score(sequences.filter(fits), { temperature: 1, valuesOnly: true, signal })).values();
  return sequences.map((sequence) =>
    fits(sequence) ? valuesAt(model.scorer, outputs.next().value!.values!, sequence.places) : undefined,
  );
}
