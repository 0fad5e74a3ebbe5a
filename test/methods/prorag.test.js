import { test } from 'node:test';
import { advantagesBy, stepped } from '../parts/shared/steps/support.js';
import { assertClose } from '../support/numbers.js';

test('prorag: step scores are standardised over tokens', async () => {
  const of = async (...group) => (await advantagesBy('prorag', [group])).flat();
  const two = { lengths: [2] };
  assertClose(await of(stepped(2, [1.8], two), stepped(0, [1.2], two)), [1.0071, 1.0071, -1.0071, -1.0071], 1e-4);
  assertClose(await of(stepped(0, [1], { lengths: [4] }), stepped(0, [0])), [0.15, 0.15, 0.15, 0.15, -0.6], 1e-6);
  assertClose(await of(stepped(0, [1]), stepped(0, [1])), [0, 0], 0);
});
