import { test } from 'node:test';
import { range } from '../../../dist/util/collections.js';
import { assertClose } from '../../support/numbers.js';
import { partOf } from '../parts.js';
import { controller } from './support.js';

test('lookahead adds a proportional term to a multiplier, which leaves with the gap', async () => {
  const spec = { type: 'lagrange', metric: 'length', target: 10, rate: 0.1, lookahead: 5, max: 2 };
  const controller = await partOf('controller', spec);
  const values = [12, 10, 20, 0].map((length) => (controller.observe(() => length), controller.value()));
  assertClose(values, [1.2, 0.2, 2, 0], 1e-12);
});

test('a multiplier settles where its metric meets the target, which may be a share of the first value', async () => {
  const made = await controller({
    type: 'lagrange',
    metric: 'length',
    target_factor: 0.5,
    relative: true,
    rate: 0.5,
    max: 9,
  });
  for (const step of range(200)) made.observe(() => (step === 7 ? NaN : 40 / (1 + made.value())));
  assertClose(made.value(), 1, 1e-6);
});
