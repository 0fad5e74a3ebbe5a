import { addon } from '../../device/native.js';
import { definePart, Options, Share, Type } from '../define.js';
import { Surrogate, surrogateOptions } from '../shared/losses/surrogate.js';

export const ratioBounds = {
  min_ratio: Share(0, "The least weight: verl's 1 - low."),
  max_ratio: Type.Number({ minimum: 1, default: 5, description: "The greatest weight: verl's 1 + high." }),
};

export default definePart({
  seam: 'loss',
  type: 'clipped-weight',
  summary: "Clips the ratio only as a weight on the plain policy gradient, so that no token's gradient is dropped.",
  formula: '-w A log p, where w = clip(r, min_ratio, max_ratio) carries no gradient',
  source: 'CISPO, in MiniMax-M1 (MiniMax 2025)',
  options: Options({ ...ratioBounds, ...surrogateOptions('token-mean') }),
  blind: true,
  create: ({ min_ratio: least, max_ratio: most, ...weighting }) => ({
    reads: ['advantages'],
    scope: 'token',
    readsOldPolicy: true,
    prepare: (examples, context) =>
      new Surrogate('clipped-weight', examples, weighting, context).byToken((tokens, advantages) =>
        addon().clippedWeightLoss(...tokens, advantages, least, most),
      ),
  }),
});
