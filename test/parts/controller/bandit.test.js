import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../../../dist/util/collections.js';
import { mean } from '../../../dist/util/numbers.js';
import { uniformAt } from '../../../dist/util/random.js';
import { controller } from './support.js';

test('a bandit finds the value that pays, at once or by the next step', async () => {
  const shareOfBest = async (payoff, effect, rate = 0.3) => {
    const made = await controller({ type: 'bandit', values: [0, 1, 2], payoff, rate });
    let level = 0;
    const drawn = range(300).map((step) => {
      const value = made.value(step + 1);
      const earned = effect * Number(value === 1) + uniformAt(step);
      made.observe(() => (payoff === 'level' ? earned : level));
      level += earned;
      return value;
    });
    return mean(drawn.slice(200).map((value) => Number(value === 1)));
  };
  assert.ok((await shareOfBest('level', 0.5)) > 0.8 && (await shareOfBest('gain', 0.5)) > 0.8);
  assert.ok((await shareOfBest('level', 0.5, -0.3)) < 0.15);
});
