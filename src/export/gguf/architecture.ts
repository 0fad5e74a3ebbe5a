// A model's dimensions as llama.cpp's metadata, and the refusal of what it would compute differently.
import { familyOf } from '../../families/catalog.js';
import type { TransformerConfig } from '../../families/config.js';
import type { GgufFacts, Metadata } from '../../families/gguf.js';
import { UserError } from '../../util/errors.js';
import { ggufRotation } from './rotation.js';

/** Every nth layer has full attention. Undefined if the windows have no such pattern. */
function windowPeriod(windows: readonly (number | undefined)[]): number | undefined {
  const period = [...windows, undefined].findIndex((window) => !window) + 1;
  return windows.every((window, at) => !window === ((at + 1) % period === 0)) ? period : undefined;
}

function unsupportedFeature(config: TransformerConfig, gguf: GgufFacts): string | undefined {
  const { biases, heads, headSize, width, windows = [], contextLength, slidingRope } = config;
  const lacks = (ability: GgufFacts['has'][number]): boolean => !gguf.has.includes(ability);
  const features = {
    attention_bias: lacks('biases') && biases.attentionOut,
    mlp_bias: lacks('biases') && biases.mlp,
    'a head_dim of its own': lacks('head_dim') && heads * headSize !== width,
    'a sliding window': lacks('windows') && windows.some((window) => window && window < contextLength),
    'these layer_types': !lacks('windows') && !windowPeriod(windows),
    'rotary scaling in its sliding layers': slidingRope?.scaling,
    'this rotary scaling': lacks('divisors') && ggufRotation(config).tensors.length > 0,
  };
  return Object.entries(features).find(([, isUsed]) => isUsed)?.[0] ?? gguf.unsupported?.(config);
}

export function architectureMetadata(config: TransformerConfig, tokens: number): Metadata {
  const { width, heads, headSize, windows, slidingRope } = config;
  const { name, gguf } = familyOf(config);
  if (!gguf) throw new UserError(`llama.cpp has no ${name} models. Export it without --gguf.`);
  const feature = unsupportedFeature(config, gguf);
  if (feature) throw new UserError(`llama.cpp cannot run a ${name} model with ${feature}. Export it without --gguf.`);
  const own: Metadata = {
    block_count: ['uint32', config.layers],
    context_length: ['uint32', config.contextLength],
    embedding_length: ['uint32', width],
    feed_forward_length: ['uint32', config.mlpWidth],
    vocab_size: ['uint32', tokens],
    'attention.head_count': ['uint32', heads],
    'attention.head_count_kv': ['uint32', config.kvHeads],
    'attention.key_length': ['uint32', headSize],
    'attention.value_length': ['uint32', headSize],
    [gguf.epsilonKey]: ['float32', config.normEpsilon],
    ...ggufRotation(config).metadata,
    ...(windows &&
      gguf.has.includes('windows') && {
        'attention.sliding_window': ['uint32', windows[0]!],
        'attention.sliding_window_pattern': ['uint32', windowPeriod(windows)!],
        'rope.freq_base_swa': slidingRope && ['float32', slidingRope.base],
      }),
    ...gguf.metadata?.(config),
  };
  const prefixed = Object.entries(own).map(([key, value]) => [`${gguf.architecture}.${key}`, value] as const);
  return { 'general.architecture': ['string', gguf.architecture], ...Object.fromEntries(prefixed) };
}
