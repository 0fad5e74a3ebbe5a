// What the token-level losses share: how much each token counts, and picking a slice's values out of the batch's.
import type { TokenSlice } from '../../../model/types.js';
import { sum } from '../../../util/numbers.js';
import { Choice } from '../../options.js';
import type { Example } from '../../seams.js';

const AGGREGATES = ['token-mean', 'sequence-mean', 'sequence-sum', 'fixed-length', 'token-sum'] as const;
export type Aggregate = (typeof AGGREGATES)[number];

export const aggregateBy = (fallback: Aggregate) =>
  Choice(AGGREGATES, {
    default: fallback,
    description:
      "The mean of all tokens; the mean of each sequence's mean, of its sum, or of its sum over `rollout.max_tokens`; " +
      'or the sum of all tokens.',
  });
export const aggregateOption = aggregateBy('token-mean');

export const countedTokens = ({ tokens, mask }: Example): number => (mask ? sum(mask) : tokens.length);

/**
 * Each token's weight in the loss, for the whole optimizer step. Masked tokens leave the divisor too. Without a
 * `maxTokens`, the longest example stands in.
 */
export function tokenWeights(
  examples: readonly Example[],
  aggregate: Aggregate,
  scale = 1,
  maxTokens?: number,
): Float32Array[] {
  const lengths = examples.map(countedTokens);
  const tokens = sum(lengths);
  const sequences = lengths.filter((length) => length > 0).length;
  const fixedLength = maxTokens ?? examples.reduce((longest, { tokens }) => Math.max(longest, tokens.length), 0);
  return examples.map((example, index) => {
    const divisors = {
      'token-mean': tokens,
      'sequence-mean': sequences * lengths[index]!,
      'sequence-sum': sequences,
      'fixed-length': sequences * fixedLength,
      'token-sum': 1,
    };
    const weights = new Float32Array(example.tokens.length).fill((scale * (example.weight ?? 1)) / divisors[aggregate]);
    example.mask?.forEach((counts, token) => (weights[token] = counts ? weights[token]! : 0));
    return weights;
  });
}

export function gather({ sequence, token }: TokenSlice, values: readonly ArrayLike<number>[]): Float32Array {
  const gathered = new Float32Array(sequence.length);
  for (let at = 0; at < gathered.length; at++) gathered[at] = values[sequence[at]!]![token[at]!]!;
  return gathered;
}

/** Every token of every sequence, in order. */
export function wholeSlice(offsets: Int32Array): TokenSlice {
  const sequence = new Int32Array(offsets.at(-1)!);
  for (let index = 1; index < offsets.length; index++) sequence.fill(index - 1, offsets[index - 1], offsets[index]);
  return { sequence, token: sequence.map((index, at) => at - offsets[index]!) };
}
