import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { assertPays, deviation, quality, right, stepsOf } from '../support/methods/mixing-demos.js';
import { rewardsOf, zip } from '../support/methods/mixing-examples.js';
import { assertClose } from '../support/numbers.js';

test('heron pays win rates, with margins, whatever the scale of a reward', async () => {
  const [right, size] = [
    [1, 1, 0, 1],
    [100, 50, 10, 55],
  ];
  const [shorter, expected] = ['rewards.quality.weight=-1', [1 / 3, 5 / 6, 0, 5 / 6]];
  const absolute = [shorter, 'mixer.margin_unit=score', 'mixer.margins={outcome: 0.5, quality: 10}'];
  assertClose(await rewardsOf('heron', zip(right, size), { set: absolute }), expected, 1e-12);
  for (const scale of [1, 1e-3]) {
    const scaled = size.map((value) => value * scale);
    assertClose(await rewardsOf('heron', zip(right, scaled), { set: [shorter] }), expected, 1e-12);
  }
  const strict = await rewardsOf('heron', zip(right, size), { set: [shorter, 'mixer.margin=0'] });
  assertClose(strict, [1 / 3, 1, 0, 2 / 3], 1e-12);
});

test('heron lets the working decide only between equal answers', async () => {
  const margin = 0.5 * deviation((await stepsOf('heron'))[0].rollouts.map(quality));
  const beats = (a, b) => right(a) > right(b) || (right(a) === right(b) && quality(a) - quality(b) > margin);
  const points = (own, other) => (beats(own, other) ? 1 : beats(other, own) ? 0 : 0.5);
  await assertPays('heron', (own, group) => mean(group.filter((b) => b !== own).map((b) => points(own, b))));
});
