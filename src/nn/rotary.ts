/** Llama 3.1 slows the rotations whose wavelength is long beside the context that it was first trained on. */
export interface RopeScaling {
  factor: number;
  lowFrequencyFactor: number;
  highFrequencyFactor: number;
  originalContext: number;
}

export interface Rope {
  base: number;
  scaling?: RopeScaling;
  /** How many of a head's elements are rotated, from its first on, where that is not all. */
  size?: number;
}

export interface Rotary extends Rope {
  size: number;
}

export function scaled(frequency: number, scaling: RopeScaling): number {
  const { factor, lowFrequencyFactor: low, highFrequencyFactor: high, originalContext } = scaling;
  const turns = (originalContext * frequency) / (2 * Math.PI);
  const kept = Math.min(1, Math.max(0, (turns - low) / (high - low)));
  return Math.fround(frequency * (kept + (1 - kept) / factor));
}

/** [position][cosines, then sines]. The angles are rounded to float32 where transformers rounds them. */
export function rotaryTable({ size, base, scaling }: Rotary, positions: number): Float32Array {
  const half = size / 2;
  const table = new Float32Array(positions * size);
  for (let pair = 0; pair < half; pair++) {
    const plain = Math.fround(1 / Math.fround(base ** Math.fround(pair / half)));
    const frequency = scaling ? scaled(plain, scaling) : plain;
    for (let position = 0; position < positions; position++) {
      const angle = Math.fround(position * frequency);
      table[position * size + pair] = Math.cos(angle);
      table[position * size + half + pair] = Math.sin(angle);
    }
  }
  return table;
}
