import { test } from 'node:test';
import { LinearHead } from '../../../../dist/parts/shared/learners/linear-head.js';
import { assertClose } from '../../../support/numbers.js';

test("the head's steps are AdamW's, across a save", () => {
  const [input, key] = [Float64Array.of(1), ['head']];
  let [head, weight] = [new LinearHead(1, 1, null, key), new LinearHead(1, 1, null, key).apply(input)[0]];
  // Gradients 2 and -1: the moments are 0.08 / 0.19 and 0.004996 / 0.001999 at the second step.
  for (const [gradient, move] of [
    [2, 1],
    [-1, 0.26634],
  ]) {
    head.accumulate(input, Float64Array.of(2 * gradient));
    head = new LinearHead(1, 1, head.step(2, 0.1, 0.5), key);
    weight = 0.95 * weight - 0.1 * move;
    assertClose(head.apply(input)[0], weight, 1e-6);
  }
});
