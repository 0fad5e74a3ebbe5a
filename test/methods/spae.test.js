import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../../dist/util/collections.js';
import { mean, standardDeviation } from '../../dist/util/numbers.js';
import { scored, stepOf } from '../support/methods/branch-demos.js';
import { believing, linesIn, said, under, writing } from '../support/methods/branch-examples.js';
import { assertClose } from '../support/numbers.js';

test('spae: potentials, the damping after saturation, and the shaping', async () => {
  async function spae(probes, set) {
    const at = (text) => probes[Math.max(0, linesIn(text) - 1)];
    const policy = {
      ...believing((text) => at(text)[0] || 1e-30),
      ...writing((text) => ['42', -Math.log(at(text)[1] || 1e-30)]),
    };
    const rollouts = ['42', '17'].map((answer) => said(`${'x\n'.repeat(probes.length)}A:${answer}`));
    const { examples, context } = await under('spae', { rollouts, policy, set, modifiers: 1 });
    return { logged: context.logged, steps: range(probes.length + 1).map((step) => examples[0].advantages[2 * step]) };
  }
  const pairs = [
    [1, 1],
    [0, 1],
    [0, 0],
    [0.8, 0.9],
  ];
  const potentials = await spae(pairs, ['modifiers.potential.scale=0', 'modifiers.potential.add=phi']);
  assertClose(potentials.steps, [1, -1, 0, 0.58, 0], 1e-6);
  const settled = await spae(Array(3).fill([1, 1]));
  assertClose(
    settled.steps,
    [1, 0.6839, 0.5677, 1].map((factor) => 0.5 * factor),
    1e-4,
  );
  const diagnostics = ['solving_tokens', 'checking_tokens', 'right_to_wrong'];
  assert.deepEqual(
    diagnostics.map((name) => settled.logged[`potential/${name}`]),
    [2, 4, 1],
  );
  // Potentials of (0.5, -0.5, -1) rise by (0, -1, -0.5), so u = (1, 0, 0.5).
  const shaped = await spae([
    [1, 0],
    [0, 0.5],
    [0, 1],
  ]);
  assertClose(
    shaped.steps,
    [0.9293, -0.789, -0.1403, 0].map((g) => 0.5 + 0.5 * g),
    1e-4,
  );
});

test('spae ranks the steps of a right completion by their rise in potential, and whitens the batch', async () => {
  const { rollouts, metrics } = await stepOf('spae', 'rollout.retries=0', 'rewards.certainty.count=2');
  const trained = rollouts.filter(({ advantages }) => advantages);
  const all = trained.flatMap(({ advantages }) => advantages);
  assertClose([mean(all), standardDeviation(all)], [0, 1], 1e-3);
  let compared = 0;
  for (const { scores, advantages } of trained.filter(({ correct }) => correct)) {
    const potentials = scored(scores.belief).map(({ value: acc }, at) => {
      const conf = scores.certainty.steps[at].value;
      return 1.5 * acc * conf + 0.5 * acc - conf;
    });
    if (potentials.length < 2 || potentials.slice(0, -1).some((potential) => potential > 0.9)) continue;
    const lead = advantages[scored(scores.belief).at(-1).tokens - 1] - advantages[0];
    assert.equal(Math.sign(lead), Math.sign(potentials.at(-1) - potentials.at(-2)));
    compared++;
  }
  assert.ok(compared > 0 && metrics['potential/solving_tokens'] > 0);
});
