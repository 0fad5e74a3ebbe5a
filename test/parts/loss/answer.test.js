import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sum } from '../../../dist/util/numbers.js';
import { decode, likelihood, measure } from '../../support/methods/reward-examples.js';
import { assertClose } from '../../support/numbers.js';
import { assertDifferentiates, evaluate, exampleOf, partOf } from '../parts.js';

test("the loss `answer` is the gradient of each variant's objective, by finite differences", async () => {
  const chances = [
    [0.5, 0.8],
    [0.2, 0.3],
    [0.9, 0.6],
  ];
  const meanOf = (each) => (all) => sum(all.map(each)) / all.length;
  const objectives = {
    'log-probability': meanOf(sum),
    'mean-log-probability': meanOf((own) => sum(own) / 2),
    probability: meanOf((own) => Math.exp(sum(own))),
    'mean-probability': meanOf((own) => sum(own.map(Math.exp)) / 2),
    'group-gain': (all) => Math.log(meanOf((own) => Math.exp(sum(own)))(all)),
  };
  const loss = await partOf('loss', { type: 'answer', weight: 2 });
  for (const [name, objective] of Object.entries(objectives)) {
    const { scored } = await likelihood(chances, measure(name));
    const term = loss.prepare(scored.map((rollout) => exampleOf(rollout)));
    assert.deepEqual([decode(term.examples[0].context), decode(term.examples[0].tokens)], ['Q?A:', '42']);
    const outputs = chances.map((own) => ({ logProbs: Float64Array.from(own, Math.log) }));
    await assertDifferentiates(() => term, outputs, 'logProbs');
    evaluate(term, outputs).gradients.forEach(({ logProbs: slopes }, row) =>
      slopes.forEach((slope, at) => {
        const moved = (by) =>
          objective(chances.map((own, i) => own.map((p, j) => Math.log(p) + by * (i === row && j === at))));
        assertClose(slope, (-2 * (moved(1e-5) - moved(-1e-5))) / 2e-5, 1e-6, name);
      }),
    );
  }
});
