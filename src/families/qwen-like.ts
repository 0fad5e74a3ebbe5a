// What the Qwen families share beyond Llama: sliding windows in some of their layers.
import type { Dimensions } from './family.js';
import type { Fields } from './fields.js';
import { withSwitchedSliding } from './windows.js';

export const QWEN_DEFAULTS = { max_position_embeddings: 32_768 };

/** Without `layer_types`, the layers from `max_window_layers` on slide, if there is a window. */
export function withWindows<Read extends Dimensions>(fields: Fields, read: Read): Read {
  const { max_window_layers: first = 28 } = fields.json;
  return withSwitchedSliding(fields.withDefaults({ sliding_window: 4096 }), read, (at) => {
    if (!Number.isInteger(first)) fields.refuse('max_window_layers', '"max_window_layers" must be a whole number.');
    return at >= (first as number);
  });
}
