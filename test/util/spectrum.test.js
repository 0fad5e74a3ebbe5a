import { test } from 'node:test';
import { range } from '../../dist/util/collections.js';
import { eigenvalues } from '../../dist/util/spectrum.js';
import { compose, orthonormal } from '../parts/modifier/support.js';
import { assertClose } from '../support/numbers.js';

test('eigenvalues recovers a known spectrum, with repeats, zeros and negatives', () => {
  for (const spectrum of [[3], [-1, 2], [0, 0, 0], [0, 0, 0, 1, 1, 5], range(40).map((at) => (at - 9) ** 3 / 1000)]) {
    const basis = orthonormal(spectrum.length, spectrum.length);
    assertClose(
      eigenvalues(Float64Array.from(compose(basis, spectrum, basis)), spectrum.length).sort(),
      spectrum,
      1e-11,
    );
  }
});
