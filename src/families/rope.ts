// The rotary settings of a config.json, in transformers' older and newer spellings.
import type { Rope } from '../nn/rotary.js';
import { isRecord } from '../util/collections.js';
import type { Fields } from './fields.js';

const ORIGINAL_CONTEXT = 'original_max_position_embeddings';

/** Only some families' code in transformers can rotate a part of each head. */
export function readRope(fields: Fields, headSize: number, partial = false): Rope {
  const key = Object.keys(fields.within('rope_scaling').json).length > 0 ? 'rope_scaling' : 'rope_parameters';
  const rope = fields.within(key);
  if (Object.values(rope.json).some(isRecord)) fields.refuse(key, `"${key}" by layer type is not supported.`);
  if (!partial) for (const place of [fields, rope]) place.require('partial_rotary_factor', 1);
  const size = Math.floor(headSize * rope.positive('partial_rotary_factor', fields.json.partial_rotary_factor ?? 1));
  if (size < 2 || size > headSize || size % 2 !== 0)
    fields.refuse('partial_rotary_factor', `"partial_rotary_factor" must leave an even part of a head of ${headSize}.`);
  const plain = {
    base: rope.positive('rope_theta', fields.positive('rope_theta', 10_000)),
    ...(size < headSize && { size }),
  };
  const type = rope.json.rope_type ?? rope.json.type ?? 'default';
  if (type === 'default') return plain;
  if (type !== 'llama3') fields.refuse(key, `the rotary scaling ${JSON.stringify(type)} is not supported.`);
  const scaling = {
    factor: rope.positive('factor'),
    lowFrequencyFactor: rope.positive('low_freq_factor'),
    highFrequencyFactor: rope.positive('high_freq_factor'),
    originalContext: fields.whole(
      ORIGINAL_CONTEXT,
      rope.whole(ORIGINAL_CONTEXT, fields.whole('max_position_embeddings')),
    ),
  };
  if (scaling.highFrequencyFactor <= scaling.lowFrequencyFactor)
    fields.refuse('high_freq_factor', '"high_freq_factor" must be above "low_freq_factor".');
  return { ...plain, scaling };
}
