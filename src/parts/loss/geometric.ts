import { addon } from '../../device/native.js';
import { definePart, NonNegative, Options } from '../define.js';
import { Surrogate, surrogateOptions } from '../shared/losses/surrogate.js';

export const logClipOptions = {
  log_low: NonNegative(0.4, 'A log-ratio earns nothing below minus this.'),
  log_high: NonNegative(0.4, 'A log-ratio earns nothing above this.'),
};

export default definePart({
  seam: 'loss',
  type: 'geometric',
  summary: "Clips each token's ratio, then takes their geometric mean, which one wild token hardly moves.",
  formula: '-A exp(mean e), where e = min(log r, log_high) if A > 0, and max(log r, -log_low) otherwise',
  source: 'Geometric-Mean Policy Optimization (Zhao et al. 2025)',
  options: Options({ ...logClipOptions, ...surrogateOptions('sequence-mean') }),
  blind: true,
  create: ({ log_low: low, log_high: high, ...weighting }) => ({
    reads: ['advantages'],
    scope: 'sequence',
    readsOldPolicy: true,
    prepare: (examples, context) =>
      new Surrogate('geometric', examples, weighting, context).bySequence((sequences, advantages) =>
        addon().geometricLoss(...sequences, advantages, low, high),
      ),
  }),
});
