type Column = Float32Array | Int32Array;

/** From arrays that each hold `tokens` rows, such as `TokenOutputs`: copies with only some of those rows. */
export function pickTokens<T extends object>(arrays: T, rows: readonly number[], tokens: number): T {
  const present = Object.entries(arrays).filter(([, values]) => values) as [string, Column][];
  const picked = present.map(([key, values]) => {
    const width = values.length / tokens;
    const own = values.slice(0, rows.length * width);
    rows.forEach((row, at) => own.set(values.subarray(row * width, (row + 1) * width), at * width));
    return [key, own];
  });
  return Object.fromEntries(picked) as T;
}
