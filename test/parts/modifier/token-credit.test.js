import { test } from 'node:test';
import { confidences, outcomeLoss } from '../../../dist/parts/modifier/token-credit.js';
import { assertClose } from '../../support/numbers.js';
import { assertDifferentiates } from '../parts.js';

test('token-credit: weights from running means, and finite differences of its own loss', async () => {
  const scores = Float32Array.of(2, -1, -4);
  assertClose(confidences({ label: 1, scores }), [0.7616, 0.2449, 0], 1e-4);
  assertClose(confidences({ label: 0, scores }), [0, 0, 0.4621], 1e-4);
  const written = Uint8Array.of(1, 0, 1);
  assertClose(confidences({ label: 0, scores, written }), [0, 0, 0.4621], 1e-4);
  assertClose(outcomeLoss([{ label: 1, scores }]).value, Math.log(1 + Math.E), 1e-12);

  const outputs = [[2, -1, -4], [0.3, 9, 1], [0.5]].map((own) => ({ logProbs: own, values: Float64Array.from(own) }));
  const termAt = () => {
    const judged = outputs.map(({ values }, at) => ({ label: at % 2, scores: values, ...(at === 1 && { written }) }));
    const { value, objective } = outcomeLoss(judged);
    return { offset: value, objective, touches: () => true };
  };
  await assertDifferentiates(termAt, outputs, 'values');
});
