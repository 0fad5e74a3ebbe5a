import { dot } from '../../../util/vectors.js';
import { centred } from '../mixture/normalise.js';

/** Pearson's, with its derivative in each score. Both are 0 where either side is constant. */
export function correlate(scores: readonly number[], lengths: readonly number[]): { value: number; slopes: number[] } {
  const [x, y] = [centred(scores), centred(lengths)];

  const [spread, scale] = [dot(x, x), Math.sqrt(dot(x, x) * dot(y, y))];
  if (scale === 0) return { value: 0, slopes: x.map(() => 0) };
  const value = dot(x, y) / scale;
  return { value, slopes: x.map((own, at) => y[at]! / scale - (value * own) / spread) };
}
