import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean, sum } from '../../dist/util/numbers.js';
import { firstStep, verdictsOn } from '../support/methods/judged.js';
import { assertClose } from '../support/numbers.js';

test('llm-critic-dense-rewards charges 0.2 for each token of a quoted line', async () => {
  const { groups } = await firstStep('llm-critic-dense-rewards');
  for (const group of groups) {
    const tokenRewards = group.map((rollout) => {
      const verdicts = verdictsOn(rollout);
      const lines = rollout.text
        .split('\n')
        .map((line, at) => [...Array(line.length).fill(verdicts[at] ? 0 : -0.2), 0]);
      return [...lines.flat().slice(0, -1), Number(rollout.correct)];
    });
    const baseline = mean(tokenRewards.map((own) => sum(own)));
    group.forEach(({ advantages }, index) =>
      assertClose(
        advantages,
        tokenRewards[index].map((_, at) => sum(tokenRewards[index].slice(at)) - baseline),
        1e-5,
      ),
    );
  }
  assert.ok(groups.flat().some(({ advantages }) => new Set(advantages).size > 1));
});
