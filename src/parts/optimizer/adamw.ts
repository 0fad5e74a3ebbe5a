import { definePart, NonNegative, Options, Type } from '../define.js';

const decay = (fallback: number, description: string) =>
  Type.Number({ minimum: 0, maximum: 0.999999, default: fallback, description });

export default definePart({
  seam: 'optimizer',
  type: 'adamw',
  summary: 'Adam with decoupled weight decay, on float32 weights. Its rate comes from `train`.',
  source: 'Decoupled Weight Decay Regularization (Loshchilov and Hutter 2019), as PyTorch computes it',
  options: Options({
    beta1: decay(0.9, 'The decay of the first moment.'),
    beta2: decay(0.999, 'The decay of the second moment.'),
    epsilon: Type.Number({ minimum: 1e-30, default: 1e-8, description: 'Added to the root of the second moment.' }),
    weight_decay: NonNegative(0, 'Applies to matrices, not to norm gains.'),
    clip: NonNegative(1, 'The gradient is scaled down to this norm; 0 never scales.'),
    bits: Type.Optional(
      Type.Unsafe<8 | 32>({
        type: 'integer',
        enum: [8, 32],
        description:
          "Of each moment; 32 by default. 8 is TRL's `adamw_8bit` (Dettmers et al. 2022), and saves 6 bytes a weight. " +
          'Embeddings and small tensors keep 32.',
      }),
    ),
  }),
  create: ({ weight_decay: weightDecay, bits, ...rest }) => ({
    bits,
    settings: (lr) => ({ ...rest, weightDecay, lr }),
  }),
});
