// Rotary positions, and the ways in which models stretch them over a longer context than they were first trained on.

/** Llama 3.1 slows the rotations whose wavelength is long beside the original context. */
export interface Llama3Scaling {
  type?: undefined;
  factor: number;
  lowFrequencyFactor: number;
  highFrequencyFactor: number;
  originalContext: number;
}

export interface LinearScaling {
  type: 'linear';
  factor: number;
}

/** Keeps the pairs that turn more than `betaFast` times in the original context, and slows those below `betaSlow`. */
export interface YarnScaling {
  type: 'yarn';
  factor: number;
  originalContext: number;
  betaFast: number;
  betaSlow: number;
  /** The ramp between those two begins and ends on whole pairs. */
  truncate: boolean;
  /** Multiplies the cosines and sines. */
  attentionFactor: number;
}

/** A divisor for each pair: one list for work within the original context, and one for work up to `longContext`. */
export interface LongRopeScaling {
  type: 'longrope';
  shortFactors: number[];
  longFactors: number[];
  originalContext: number;
  longContext: number;
  attentionFactor: number;
}

export type RopeScaling = Llama3Scaling | LinearScaling | YarnScaling | LongRopeScaling;

export interface Rope {
  base: number;
  scaling?: RopeScaling;
  /** How many of a head's elements are rotated, from its first on, where that is not all. */
  size?: number;
}

export interface Rotary extends Rope {
  size: number;
  /** The longest sequence that the model will take, by which LongRoPE chooses its factors. */
  context?: number;
}

const ramp = (value: number, from: number, to: number): number =>
  Math.min(1, Math.max(0, (value - from) / (to - from)));

/** Between 1, for a pair that is kept, and 0, for one that is slowed by the whole factor. */
function keptByYarn({ size, base }: Rotary, yarn: YarnScaling, pair: number): number {
  const pairThatTurns = (turns: number): number =>
    (size * Math.log(yarn.originalContext / (2 * Math.PI * turns))) / (2 * Math.log(base));
  const [fast, slow] = [pairThatTurns(yarn.betaFast), pairThatTurns(yarn.betaSlow)];
  const first = Math.max(0, yarn.truncate ? Math.floor(fast) : fast);
  const last = Math.min(size - 1, yarn.truncate ? Math.ceil(slow) : slow);
  return 1 - ramp(pair, first, last === first ? last + 0.001 : last);
}

const plainFrequency = ({ size, base }: Rotary, pair: number): number =>
  Math.fround(1 / Math.fround(base ** Math.fround(pair / (size / 2))));

/** What its scaling multiplies a pair's frequency by. */
export function slowing(rotary: Rotary, pair: number): number {
  const { scaling, context = 0 } = rotary;
  if (!scaling) return 1;
  if (scaling.type === 'linear') return 1 / scaling.factor;
  if (scaling.type === 'longrope')
    return 1 / (context > scaling.originalContext ? scaling.longFactors : scaling.shortFactors)[pair]!;
  const turns = (scaling.originalContext * plainFrequency(rotary, pair)) / (2 * Math.PI);
  const kept =
    scaling.type === 'yarn'
      ? keptByYarn(rotary, scaling, pair)
      : ramp(turns, scaling.lowFrequencyFactor, scaling.highFrequencyFactor);
  return kept + (1 - kept) / scaling.factor;
}

/** [position][cosines, then sines]. The angles are rounded to float32 where transformers rounds them. */
export function rotaryTable(rotary: Rotary, positions: number): Float32Array {
  const { size, scaling } = rotary;
  const half = size / 2;
  const amplitude = scaling && 'attentionFactor' in scaling ? scaling.attentionFactor : 1;
  const table = new Float32Array(positions * size);
  for (let pair = 0; pair < half; pair++) {
    const frequency = Math.fround(plainFrequency(rotary, pair) * slowing(rotary, pair));
    for (let position = 0; position < positions; position++) {
      const angle = Math.fround(position * frequency);
      table[position * size + pair] = amplitude * Math.cos(angle);
      table[position * size + half + pair] = amplitude * Math.sin(angle);
    }
  }
  return table;
}
