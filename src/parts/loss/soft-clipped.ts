import { addon } from '../../device/native.js';
import { definePart, Options, Type } from '../define.js';
import { Surrogate, surrogateOptions } from '../shared/losses/surrogate.js';

const tau = (fallback: number, sign: string) =>
  Type.Number({
    minimum: 1e-3,
    maximum: 1e3,
    default: fallback,
    description: `The gate's sharpness where A is ${sign}.`,
  });

export const gateOptions = { tau_positive: tau(1, 'positive'), tau_negative: tau(1.05, 'negative') };

export default definePart({
  seam: 'loss',
  type: 'soft-clipped',
  summary: 'A smooth gate in place of the clip: the gradient fades as the ratio leaves 1.',
  formula: '-A (4 / tau) sigmoid(tau (r - 1))',
  source: 'Soft Adaptive Policy Optimization (Gao et al. 2025)',
  options: Options({ ...gateOptions, ...surrogateOptions('sequence-mean') }),
  blind: true,
  create: ({ tau_positive: positive, tau_negative: negative, ...weighting }) => ({
    reads: ['advantages'],
    scope: 'token',
    readsOldPolicy: true,
    prepare: (examples, context) =>
      new Surrogate('soft-clipped', examples, weighting, context).byToken((tokens, advantages) =>
        addon().softClippedLoss(...tokens, advantages, positive, negative),
      ),
  }),
});
