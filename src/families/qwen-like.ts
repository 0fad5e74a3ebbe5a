// What the Qwen families share beyond Llama: sliding windows in some of their layers.
import { range } from '../util/collections.js';
import type { TransformerConfig } from './config.js';
import type { Dimensions } from './family.js';
import type { Fields } from './fields.js';

export const QWEN_DEFAULTS = { max_position_embeddings: 32_768 };
const [FULL, SLIDING] = ['full_attention', 'sliding_attention'];

/** `layer_types` decides. Without it, the layers from `max_window_layers` on slide, if there is a window. */
function readSliding(fields: Fields, layers: number, hasWindow: boolean): boolean[] {
  const { layer_types: types, max_window_layers: first = 28 } = fields.json;
  if (types === undefined || types === null) {
    if (!hasWindow) return [];
    if (!Number.isInteger(first)) fields.refuse('max_window_layers', '"max_window_layers" must be a whole number.');
    return range(layers).map((at) => at >= (first as number));
  }
  if (!Array.isArray(types) || types.length !== layers || !types.every((type) => type === FULL || type === SLIDING))
    fields.refuse('layer_types', `"layer_types" must give "${FULL}" or "${SLIDING}" for each of the ${layers} layers.`);
  return types.map((type) => type === SLIDING);
}

export function withWindows(fields: Fields, dimensions: Dimensions): Dimensions {
  const hasWindow = fields.flag('use_sliding_window', false) && fields.json.sliding_window !== null;
  const sliding = readSliding(fields, dimensions.layers, hasWindow);
  if (!sliding.includes(true)) return dimensions;
  if (!hasWindow)
    fields.refuse('layer_types', `"${SLIDING}" needs "use_sliding_window": true, and a "sliding_window".`);
  const window = fields.whole('sliding_window', 4096);
  return { ...dimensions, windows: sliding.map((slides) => (slides ? window : undefined)) };
}

/** llama.cpp runs every Qwen with plain rotations, and attends to the whole context. */
export function unsupportedInGguf({ rope, windows, contextLength }: TransformerConfig): string | undefined {
  if (rope?.scaling) return "Llama 3's rotary scaling";
  return windows?.some((window) => window !== undefined && window < contextLength) ? 'a sliding window' : undefined;
}
