import type { RopeScaling, TransformerConfig } from '../families/config.js';

export function scaled(frequency: number, scaling: RopeScaling): number {
  const { factor, lowFrequencyFactor: low, highFrequencyFactor: high, originalContext } = scaling;
  const turns = (originalContext * frequency) / (2 * Math.PI);
  const kept = Math.min(1, Math.max(0, (turns - low) / (high - low)));
  return Math.fround(frequency * (kept + (1 - kept) / factor));
}

/**
 * [position][cosines, then sines]. The angles are rounded to float32 where transformers rounds them. A model with
 * learned positions gets angles of 0, which leave its queries and keys as they are.
 */
export function rotaryTable({ headSize, rope }: TransformerConfig, positions: number): Float32Array {
  const half = headSize / 2;
  const table = new Float32Array(positions * headSize);
  for (let pair = 0; pair < half; pair++) {
    const plain = rope ? Math.fround(1 / Math.fround(rope.base ** Math.fround(pair / half))) : 0;
    const frequency = rope?.scaling ? scaled(plain, rope.scaling) : plain;
    for (let position = 0; position < positions; position++) {
      const angle = Math.fround(position * frequency);
      table[position * headSize + pair] = Math.cos(angle);
      table[position * headSize + half + pair] = Math.sin(angle);
    }
  }
  return table;
}
