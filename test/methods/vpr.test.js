import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { credit, firstStep } from '../support/methods/turn-demos.js';
import { credited, rewarded } from '../support/methods/turn-examples.js';
import { assertClose } from '../support/numbers.js';

test('vpr standardises each turn among the episodes that have it, whoever wins', async () => {
  const group = [rewarded(0, 1, 0.1), rewarded(1, 0, 0.1), rewarded(1, 0, 0.1, 1), rewarded(0, 0)];
  const [high, low] = [Math.sqrt(3), -1 / Math.sqrt(3)];
  assertClose((await credited('vpr', group, [-1, 1, 1, -1])).flat(), [high, 0, low, 0, low, 0, 0, low], 1e-6);
});

test('vpr gives each turn the z-score of its verdict', async () => {
  for (const group of (await firstStep('vpr')).after.groups) {
    const zScore = ({ reward }, at) => {
      const share = mean(group.flatMap(({ turns }) => turns[at]?.reward ?? []));
      return (reward - share) / Math.sqrt(share * (1 - share)) || 0;
    };
    for (const rollout of group) assertClose(credit(rollout), rollout.turns.map(zScore), 1e-6);
  }
});
