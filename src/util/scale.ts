/**
 * The power of two that brings the largest size among `values` to between 2^-bits and 2^bits, so that sums and squares
 * neither overflow nor vanish. It is 1 where they lie there already, and multiplying by it rounds nothing. NaN is passed over.
 */
export function safeScale(values: Iterable<number>, bits = 400): number {
  let largest = 0;
  for (const value of values) if (Math.abs(value) > largest) largest = Math.abs(value);
  if (largest === 0 || largest === Infinity) return 1;
  const exponent = Math.round(Math.log2(largest));
  return 2 ** (Math.min(bits, Math.max(-bits, exponent)) - exponent);
}

/** For a result that does not depend on their unit, such as z-scores. */
export function safelyScaled(values: readonly number[]): number[] {
  const scale = safeScale(values);
  return values.map((value) => value * scale);
}
