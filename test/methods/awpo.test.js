import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { lossOf } from '../parts/algorithm/harness.js';
import { contextOf } from '../parts/parts.js';
import { assertGives, deviation, quality, right, standardised } from '../support/methods/mixing-demos.js';
import { run, zip } from '../support/methods/mixing-examples.js';
import { assertClose } from '../support/numbers.js';

test('awpo blends two advantages behind a gate, and narrows the clip by as much', async () => {
  const { advantages, score, losses, examples } = await run('awpo', zip([1, 1, 0, 0], [0.8, 0.2, 0.6, 0.2]));
  assertClose(score('judge_share'), 0.548, 1e-3);
  const withPopulationDeviation = advantages.map((advantage) => advantage * Math.sqrt(4 / 3));
  assertClose(withPopulationDeviation, [1.831, 1.017, -1.153, -1.695], 1e-3);
  const { value } = await lossOf(losses, [{ ...examples[0], tokens: [0] }], { logProbs: [[0]] }, contextOf());
  assertClose(-value / advantages[0] - 1, 0.189, 1e-3);

  const steady = await run('awpo', zip([1, 0, 0, 0], [0.3, 0.3, 0.3, 0.3]));
  assertClose(steady.advantages, [0.75, -0.25, -0.25, -0.25], 1e-5);
  assert.deepEqual((await run('awpo', zip([0, 0], [0.9, 0.1]))).advantages, [0, 0]);
});

test('awpo blends the judge into the advantages', async () => {
  const shares = [];
  await assertGives('awpo', 'advantage', (group) => {
    const [plain, mixed] = [group.map(right), group.map((own) => right(own) + quality(own))];
    const [rate, ratio] = [mean(plain), deviation(mixed) / (deviation(plain) + deviation(mixed) + 1e-8)];
    const share = ratio < 0.67 && rate < 1 ? ratio : 0;
    shares.push(share);
    const [a, b, difficulty] = [standardised(plain), standardised(mixed), rate > 0.25 && rate < 0.75 ? 1.5 : 0.5];
    return group.map((_, at) => difficulty * ((1 - share) * a[at] + share * b[at]));
  });
  assert.ok(shares.some(Boolean));
});
