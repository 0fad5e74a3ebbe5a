import { test } from 'node:test';
import { assertGives, quality, right, standardised } from '../support/methods/mixing-demos.js';
import { run, zip } from '../support/methods/mixing-examples.js';
import { assertClose } from '../support/numbers.js';

test('customized-grpo adds the synergy of the standardised rewards', async () => {
  // Both columns have a mean of 0 and a sample deviation of 1.
  const rows = zip([1, 1, -1, -1, 0], [1, -1, -1, 1, 0]);
  const set = ['rewards.outcome.weight=0.7', 'rewards.quality.weight=0.3'];
  const advantages = async (...more) => (await run('customized-grpo', rows, { set: [...set, ...more] })).advantages;
  assertClose(await advantages(), [1.3046, 0.0954, -1.3046, -0.7046, 0], 1e-4);
  assertClose(await advantages('advantage.synergy=0'), [1, 0.4, -1, -0.4, 0], 1e-6);
  assertClose(await advantages('rewards.quality.weight=-0.3'), [0.0954, 1.3046, -0.7046, -1.3046, 0], 1e-4);
  assertClose(await advantages('modifiers.size-limit.limit=1'), [1, 0.0954, -1, -0.7046, 0], 1e-4);
});

test('customized-grpo adds synergy to the advantages', () =>
  assertGives('customized-grpo', 'advantage', (group) => {
    const [a, b] = [right, quality].map((score) => standardised(group.map(score)));
    const synergy = (at) => (Math.max(a[at], b[at]) > 0 ? 1 : -1) * Math.tanh(a[at] * b[at]);
    return group.map((_, at) => 0.7 * a[at] + 0.3 * b[at] + 0.4 * synergy(at));
  }));
