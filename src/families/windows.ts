// Which layers attend through a sliding window.
import { range } from '../util/collections.js';
import type { Dimensions } from './family.js';
import type { Fields } from './fields.js';

export const [FULL, SLIDING] = ['full_attention', 'sliding_attention'] as const;

/** `layer_types` decides. Without it, `slides` does. */
export function withSliding<Read extends Dimensions>(
  fields: Fields,
  read: Read,
  slides: (at: number) => boolean,
): Read {
  const isType = (type: unknown): type is string => type === FULL || type === SLIDING;
  const what = `"${FULL}" or "${SLIDING}" for each of the ${read.layers} layers`;
  const sliding = fields.has('layer_types')
    ? fields.list('layer_types', read.layers, isType, what).map((type) => type === SLIDING)
    : range(read.layers).map(slides);
  if (!sliding.includes(true)) return read;
  const window = fields.whole('sliding_window');
  return { ...read, windows: sliding.map((has) => (has ? window : undefined)) };
}

/** The same, where a window also needs `use_sliding_window`. */
export function withSwitchedSliding<Read extends Dimensions>(
  fields: Fields,
  read: Read,
  slides: (at: number) => boolean,
): Read {
  const isOn = fields.flag('use_sliding_window', false) && fields.has('sliding_window');
  const { layer_types: types } = fields.json;
  if (!isOn && Array.isArray(types) && types.includes(SLIDING))
    fields.refuse('layer_types', `"${SLIDING}" needs "use_sliding_window": true, and a "sliding_window".`);
  return withSliding(fields, read, (at) => isOn && slides(at));
}

/** For a family whose layers all slide, if it has a window. */
export function withOneWindow<Read extends Dimensions>(fields: Fields, read: Read): Read {
  const isOn = fields.has('sliding_window');
  const { layer_types: types } = fields.json;
  if (Array.isArray(types) && types.includes(isOn ? FULL : SLIDING))
    fields.refuse('layer_types', 'in this family, "sliding_window" is for every layer, whatever "layer_types" says.');
  return withSliding(fields, read, () => isOn);
}
