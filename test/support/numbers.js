import assert from 'node:assert/strict';
import { frozen } from './frozen.js';

/** The relative error of one rounded operand. For int16 it is that of a whole block; see native/kernels/formats.h. */
export const ROUNDING = frozen({ float32: 2 ** -24, int16: 2.5e-4, bfloat16: 2 ** -8 / Math.sqrt(3) });

export function assertClose(actual, expected, tolerance, label = 'values') {
  const [found, wanted] = [actual, expected].map((values) => (typeof values === 'number' ? [values] : values));
  assert.equal(found.length, wanted.length, `${label}: lengths`);
  for (let at = 0; at < wanted.length; at++) {
    if (!(Math.abs(found[at] - wanted[at]) <= tolerance))
      assert.fail(`${label}[${at}] is ${found[at]}, not ${wanted[at]} ± ${tolerance}`);
  }
}

/** |actual - expected| / |expected|, as vectors. */
export function relativeError(actual, expected) {
  assert.equal(actual.length, expected.length);
  let [error, size] = [0, 0];
  for (let at = 0; at < expected.length; at++) {
    error += (actual[at] - expected[at]) ** 2;
    size += expected[at] ** 2;
  }
  return Math.sqrt(error / size);
}
