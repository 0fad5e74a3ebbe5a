// The rotary settings of a config.json, in transformers' older and newer spellings.
import type { Llama3Scaling, LongRopeScaling, Rope, RopeScaling, YarnScaling } from '../nn/rotary.js';
import { isRecord } from '../util/collections.js';
import type { TransformerConfig } from './config.js';
import type { Fields } from './fields.js';
import { FULL, SLIDING } from './windows.js';

const ORIGINAL_CONTEXT = 'original_max_position_embeddings';

/** One of the maps of rotary settings, with the whole config's `max_position_embeddings`. */
type ScalingReader = (rope: Fields, context: number, size: number) => RopeScaling;

function readLlama3(rope: Fields, context: number): Llama3Scaling {
  const scaling = {
    factor: rope.positive('factor'),
    lowFrequencyFactor: rope.positive('low_freq_factor'),
    highFrequencyFactor: rope.positive('high_freq_factor'),
    originalContext: rope.whole(ORIGINAL_CONTEXT, context),
  };
  if (scaling.highFrequencyFactor <= scaling.lowFrequencyFactor)
    rope.refuse('high_freq_factor', '"high_freq_factor" must be above "low_freq_factor".');
  return scaling;
}

function readYarn(rope: Fields, context: number): YarnScaling {
  const originalContext = rope.whole(ORIGINAL_CONTEXT, context);
  const factor = rope.positive('factor', rope.json.factor === null ? context / originalContext : undefined);
  const gain = (weight: number): number => 1 + 0.1 * weight * Math.log(Math.max(1, factor));
  const isWeighted = rope.json.mscale && rope.json.mscale_all_dim;
  const usual = isWeighted ? gain(rope.positive('mscale')) / gain(rope.positive('mscale_all_dim')) : gain(1);
  return {
    type: 'yarn',
    factor,
    originalContext,
    betaFast: rope.positive('beta_fast', 32),
    betaSlow: rope.positive('beta_slow', 1),
    truncate: rope.flag('truncate', true),
    attentionFactor: rope.positive('attention_factor', usual),
  };
}

function readLongRope(rope: Fields, context: number, size: number): LongRopeScaling {
  const originalContext = rope.whole(ORIGINAL_CONTEXT, context);
  const factor = Math.max(1, rope.positive('factor', context / originalContext));
  const isFactor = (one: unknown): one is number => typeof one === 'number' && one > 0;
  const factorsIn = (key: string): number[] =>
    rope.list(key, size / 2, isFactor, `a positive number for each of the ${size / 2} pairs that rotate`);
  return {
    type: 'longrope',
    shortFactors: factorsIn('short_factor'),
    longFactors: factorsIn('long_factor'),
    originalContext,
    longContext: context,
    attentionFactor: rope.positive('attention_factor', Math.sqrt(1 + Math.log(factor) / Math.log(originalContext))),
  };
}

const SCALINGS = new Map<unknown, ScalingReader | undefined>([
  ['default', undefined],
  ['linear', (rope) => ({ type: 'linear', factor: rope.positive('factor') })],
  ['yarn', readYarn],
  ['longrope', readLongRope],
  ['llama3', readLlama3],
]);

export interface RopeOptions {
  /** The family's code in transformers can rotate a part of each head. */
  partialRotary?: boolean;
  /** What the family means by some names of scalings. */
  ropeAliases?: Record<string, string>;
  /** Its sliding layers have rotary settings of their own, by default with this base. */
  slidingBase?: number;
}

function readOne(fields: Fields, rope: Fields, headSize: number, { partialRotary, ropeAliases }: RopeOptions): Rope {
  if (!partialRotary) for (const place of [fields, rope]) place.require('partial_rotary_factor', 1);
  const size = Math.floor(headSize * rope.positive('partial_rotary_factor', fields.json.partial_rotary_factor ?? 1));
  if (size < 2 || size > headSize || size % 2 !== 0)
    fields.refuse('partial_rotary_factor', `"partial_rotary_factor" must leave an even part of a head of ${headSize}.`);
  const key = 'rope_type' in rope.json ? 'rope_type' : 'type';
  const named = rope.json[key] ?? 'default';
  const type = ropeAliases?.[named as string] ?? named;
  if (!SCALINGS.has(type)) {
    const known = [...SCALINGS.keys()].join(', ');
    rope.refuse(key, `the rotary scaling ${JSON.stringify(type)} is not supported. These are: ${known}.`);
  }
  const scaling = SCALINGS.get(type)?.(rope, fields.whole('max_position_embeddings'), size);
  const base = rope.positive('rope_theta', fields.positive('rope_theta', 10_000));
  return { base, ...(size < headSize && { size }), ...(scaling && { scaling }) };
}

/** Of a family whose layers all rotate alike. The original context may also be given outside the map. */
export function ropeFields(fields: Fields): Fields {
  const key = Object.keys(fields.within('rope_scaling').json).length > 0 ? 'rope_scaling' : 'rope_parameters';
  const rope = fields.within(key);
  if (Object.values(rope.json).some(isRecord))
    fields.refuse(key, `in this family, "${key}" cannot be given by layer type.`);
  return rope.with({ [ORIGINAL_CONTEXT]: fields.json[ORIGINAL_CONTEXT] ?? rope.json[ORIGINAL_CONTEXT] });
}

/** The older `rope_scaling` is for the layers of full attention alone. transformers would pass over what this refuses. */
function ropeFieldsByType(fields: Fields): [full: Fields, sliding: Fields] {
  const [byType, older] = [fields.within('rope_parameters'), fields.within('rope_scaling').json];
  if (Object.keys(byType.json).some((key) => key !== FULL && key !== SLIDING))
    fields.refuse(
      'rope_parameters',
      `in this family, "rope_parameters" holds a map for "${FULL}" and one for "${SLIDING}".`,
    );
  if (Object.keys(older).length > 0 && !older.rope_type)
    fields.refuse('rope_scaling', 'in this family, "rope_scaling" needs a "rope_type".');
  const both: [Fields, Fields] = [byType.within(FULL).with(older), byType.within(SLIDING)];
  for (const rope of both) rope.require('truncate', true);
  return both;
}

type Rotations = Pick<TransformerConfig, 'contextLength' | 'rope' | 'slidingRope'>;

export function readRotations(fields: Fields, headSize: number, options: RopeOptions): Rotations {
  const { slidingBase } = options;
  const [full, sliding] = slidingBase ? ropeFieldsByType(fields) : [ropeFields(fields)];
  const rope = readOne(fields, full, headSize, options);
  const slidingRope = sliding && readOne(fields, sliding.withDefaults({ rope_theta: slidingBase }), headSize, options);
  if (slidingRope?.scaling?.type === 'longrope')
    fields.refuse(SLIDING, 'LongRoPE is only for layers of full attention.');

  const { scaling } = rope;
  let contextLength = fields.whole('max_position_embeddings');
  // Those who add YaRN by hand leave the context as it was.
  if (scaling?.type === 'yarn')
    contextLength = Math.max(contextLength, Math.floor(scaling.factor * scaling.originalContext));
  // Until `extendContext` is asked for more.
  if (scaling?.type === 'longrope') contextLength = Math.min(contextLength, scaling.originalContext);
  return { contextLength, rope, ...(slidingRope && { slidingRope }) };
}

export const longRopeOf = ({ rope }: TransformerConfig): LongRopeScaling | undefined =>
  rope?.scaling?.type === 'longrope' ? rope.scaling : undefined;

/**
 * transformers chooses LongRoPE's factors by the length of each call, which a shared prefix or a cache cannot follow.
 * So a model has its original context and the short factors, unless before it is loaded it is told of work that needs
 * more `tokens`. Changes `config`, and says whether it did.
 */
export function extendContext(config: TransformerConfig, tokens: number): boolean {
  const { longContext = 0 } = longRopeOf(config) ?? {};
  const grows = Math.min(tokens, longContext) > config.contextLength;
  if (grows) config.contextLength = longContext;
  return grows;
}
