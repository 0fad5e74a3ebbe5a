import { addon } from '../../device/native.js';
import { mean } from '../../util/numbers.js';
import { safeScale } from '../../util/scale.js';
import { Choice, definePart, NonNegative, Options } from '../define.js';
import { join, offsetsOf, split, writtenMask } from '../shared/batch/ragged.js';
import { ownValues } from '../shared/batch/response-mask.js';

export default definePart({
  seam: 'modifier',
  type: 'whiten',
  summary: "Gives the batch's advantages a mean of 0 and a variance of 1. Advantages that are all equal become 0.",
  formula: '(A - mean) / (sqrt(variance + epsilon) + floor)',
  source: "verl's and TRL's masked_whiten",
  options: Options({
    over: Choice(['tokens', 'rollouts'], {
      default: 'tokens',
      description: 'With `rollouts`, each counts once whatever its length, and all its tokens take its mean advantage.',
    }),
    variance: Choice(['sample', 'population'], { default: 'sample', description: 'Divides by n - 1, or by n.' }),
    epsilon: NonNegative(1e-8, 'Added to the variance.'),
    floor: NonNegative(0, "Added to the deviation. TRL's GDPO uses 1e-4, over rollouts and with no `epsilon`."),
  }),
  blind: true,
  create: ({ over, variance, epsilon, floor }) => ({
    modify(advantages, groups) {
      const rollouts = groups.flat();
      const whitened = (values: Float32Array, mask?: Float32Array): Float32Array => {
        // The kernel squares in float32.
        const scale = safeScale(values, 32);
        if (scale !== 1) values = values.map((value) => value * scale);
        addon().whiten(values.length, values, mask, variance === 'sample' ? 1 : 0, epsilon * scale ** 2, floor * scale);
        return values;
      };
      if (over === 'tokens') return split(whitened(join(advantages), writtenMask(rollouts)), offsetsOf(advantages));
      const written = rollouts.map((rollout) => ownValues([...rollout.advantages!], rollout));
      const means = whitened(
        Float32Array.from(written, mean),
        Float32Array.from(written, ({ length }) => length),
      );
      return advantages.map((own, index) => own.fill(means[index]!));
    },
  }),
});
