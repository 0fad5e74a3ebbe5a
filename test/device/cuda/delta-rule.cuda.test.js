import { test } from 'node:test';
import { assertAsTwin, assertStepsAsWhole, DELTA_CASES, deltaCase } from '../delta-rule-suite.js';
import { needsCuda, onCuda, PRECISIONS } from './support.js';

const TOLERANCE = { mixed: 2 ** -8, float32: 2e-5 };

for (const precision of PRECISIONS) {
  for (const [name, settings] of Object.entries(DELTA_CASES)) {
    test(`the delta rule and its gradients agree with the twin in ${precision}: ${name}`, needsCuda, () =>
      onCuda(precision, (device) => assertAsTwin(device, deltaCase(...settings), TOLERANCE[precision])),
    );
  }

  test(`the delta rule gives the same bits in steps as at once, in ${precision}`, needsCuda, () =>
    onCuda(precision, (device) =>
      assertStepsAsWhole(device, { keyHeads: 1, valueHeads: 2, keySize: 20, valueSize: 70 }),
    ),
  );
}
