import { test } from 'node:test';
import { assertTracesAreFollowed, EXPERTS_CONFIG } from '../../nn/experts-support.js';
import { randomFolder } from '../../support/families.js';
import { assertAsTwin, assertNanIsRouted, assertNf4AsItsValues, EXPERT_CASES } from '../experts-suite.js';
import { needsCuda, onCuda, PRECISIONS } from './support.js';

const TOLERANCE = { mixed: 2 ** -7, float32: 2e-6 };
const ROTARY_TABLE_BYTES = 1e6;

for (const precision of PRECISIONS) {
  for (const [name, settings] of Object.entries(EXPERT_CASES)) {
    test(`experts and their gradients agree with the twin in ${precision}: ${name}`, needsCuda, () =>
      onCuda(precision, (device) => assertAsTwin(device, settings, TOLERANCE[precision])),
    );
  }

  test(`${precision}: experts at 4 bits give the very bits of their rounded values`, needsCuda, () =>
    onCuda(precision, assertNf4AsItsValues),
  );
}

test('logits that are not numbers still choose experts', needsCuda, () => onCuda('mixed', assertNanIsRouted));

test("a decoder's graph keeps the routes that the trainer then follows", needsCuda, () =>
  onCuda('mixed', (device) => assertTracesAreFollowed(randomFolder(EXPERTS_CONFIG), device), ROTARY_TABLE_BYTES),
);
