import { definePart, NonNegative, Options, Type } from '../define.js';

const decay = (fallback: number, description: string) =>
  Type.Number({ minimum: 0, maximum: 0.999999, default: fallback, description });

export default definePart({
  seam: 'optimizer',
  type: 'adamw',
  summary: 'Adam with decoupled weight decay, on float32 weights and moments. Its rate comes from `train`.',
  source: 'Decoupled Weight Decay Regularization (Loshchilov and Hutter 2019), as PyTorch computes it',
  options: Options({
    beta1: decay(0.9, 'The decay of the first moment.'),
    beta2: decay(0.999, 'The decay of the second moment.'),
    epsilon: Type.Number({ minimum: 1e-30, default: 1e-8, description: 'Added to the root of the second moment.' }),
    weight_decay: NonNegative(0, 'Applies to matrices, not to norm gains.'),
    clip: NonNegative(1, 'The gradient is scaled down to this norm; 0 never scales.'),
  }),
  create: ({ weight_decay: weightDecay, ...rest }) => ({ settings: (lr) => ({ ...rest, weightDecay, lr }) }),
});
