// Rotary positions for llama.cpp. It has linear scaling and the usual YaRN, and takes others as a divisor for each frequency.
import type { TransformerConfig } from '../../families/config.js';
import type { Metadata } from '../../families/gguf.js';
import { slowing } from '../../nn/rotary.js';
import { range } from '../../util/collections.js';
import type { OutputTensor } from '../tensors.js';

const divisors = (name: string, values: number[]): OutputTensor => ({
  name: `${name}.weight`,
  shape: [values.length],
  dtype: 'float32',
  values: () => Float32Array.from(values),
});

export function ggufRotation({ rope, headSize }: TransformerConfig): { metadata: Metadata; tensors: OutputTensor[] } {
  if (!rope) return { metadata: {}, tensors: [] };
  const { base, scaling, size = headSize } = rope;
  const metadata: Metadata = { 'rope.freq_base': ['float32', base], 'rope.dimension_count': ['uint32', size] };
  if (!scaling) return { metadata, tensors: [] };

  const isYarn = scaling.type === 'yarn' && scaling.betaFast === 32 && scaling.betaSlow === 1 && scaling.truncate;
  if ('attentionFactor' in scaling) {
    // llama.cpp's YaRN has its usual factor already.
    const usual = isYarn ? 1 + 0.1 * Math.log(Math.max(1, scaling.factor)) : 1;
    metadata['rope.scaling.attn_factor'] = ['float32', scaling.attentionFactor / usual];
    metadata['rope.scaling.original_context_length'] = ['uint32', scaling.originalContext];
  }
  if (isYarn || scaling.type === 'linear') {
    metadata['rope.scaling.type'] = ['string', scaling.type];
    metadata['rope.scaling.factor'] = ['float32', scaling.factor];
    return { metadata, tensors: [] };
  }
  if (scaling.type !== 'longrope') {
    const values = range(size / 2).map((pair) => 1 / slowing({ ...rope, size }, pair));
    return { metadata, tensors: [divisors('rope_freqs', values)] };
  }
  metadata['rope.scaling.type'] = ['string', scaling.type];
  const { shortFactors, longFactors } = scaling;
  return {
    metadata,
    tensors: [divisors('rope_factors_short', shortFactors), divisors('rope_factors_long', longFactors)],
  };
}
