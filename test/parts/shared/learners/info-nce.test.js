import { test } from 'node:test';
import { infoNce } from '../../../../dist/parts/shared/learners/info-nce.js';
import { sum } from '../../../../dist/util/numbers.js';
import { assertClose } from '../../../support/numbers.js';

test('the contrastive loss: a worked example, and its gradient by finite differences', () => {
  const embeddings = [
    [2, 0, 0],
    [3, 4, 0],
    [0, 1, 0],
    [1, -2, 2],
  ].map((own) => Float64Array.from(own));
  const anchors = [
    { index: 0, positives: [1, 3] },
    { index: 1, positives: [0] },
  ];
  const whole = Math.log(Math.exp(1.2) + 1 + Math.exp(2 / 3));
  const near = { mean: (1.2 + 2 / 3) / 2, 'log-sum-exp': Math.log(Math.exp(1.2) + Math.exp(2 / 3)) };
  for (const pool of Object.keys(near)) {
    const { losses, gradients } = infoNce(embeddings, anchors, 0.5, pool);
    assertClose(losses[0], whole - near[pool], 1e-12);
    embeddings.forEach((own, row) =>
      own.forEach((centre, at) => {
        const moved = (by) => sum(infoNce(embeddings.with(row, own.with(at, centre + by)), anchors, 0.5, pool).losses);
        assertClose(gradients[row][at], (moved(1e-6) - moved(-1e-6)) / 2e-6, 1e-7);
      }),
    );
  }
});
