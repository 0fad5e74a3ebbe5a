import type { TokenOutputs } from '../../../model/types.js';
import { addScaled } from '../../../util/vectors.js';
import type { Rollout } from '../../seams.js';

/** Of a value for each token, those of the tokens that the policy wrote. Given tokens hold only placeholders. */
export const ownValues = (values: readonly number[], { written }: { written?: Uint8Array }): readonly number[] =>
  written ? values.filter((_, token) => written[token] !== 0) : values;

/** Likewise of a model's hidden states, [token][width]. */
export function ownHidden({ hidden, logProbs }: TokenOutputs, { written }: { written?: Uint8Array } = {}) {
  const width = hidden!.length / logProbs.length;
  const states = written ? hidden!.filter((_, at) => written[Math.floor(at / width)] !== 0) : hidden!;
  return { states, width, length: states.length / width };
}

export function meanHidden(outputs: TokenOutputs, rollout?: { written?: Uint8Array }): Float64Array {
  const { states, width, length } = ownHidden(outputs, rollout);
  const pooled = new Float64Array(width);
  for (let token = 0; token < length; token++) addScaled(pooled, states.subarray(token * width), 1 / length);
  return pooled;
}

export const writtenCount = (rollout: Pick<Rollout, 'tokens' | 'written'>): number =>
  ownValues(rollout.tokens, rollout).length;
