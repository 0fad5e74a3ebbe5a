import assert from 'node:assert/strict';
import { test } from 'node:test';
import { corrupted, discriminatorLoss } from '../../dist/parts/reward/discriminator.js';
import { mean } from '../../dist/util/numbers.js';
import { Random } from '../../dist/util/random.js';
import { assertDifferentiates, contextOf, evaluate, partOf, rolloutOf } from '../parts/parts.js';
import { advantagesBy } from '../parts/shared/steps/support.js';
import { ownDemo } from '../support/methods/step-demos.js';
import { tokenScored } from '../support/methods/step-examples.js';
import { assertClose } from '../support/numbers.js';

test('reasoning-irl: discounted sums of logits, standardised by the last ones', async () => {
  // The last logits are 2, 0, -1 and -1 times a deviation of 1 / sqrt(2) from a mean of 1.
  const logits = (z) => z.map((value) => 1 + value / Math.SQRT2);
  const group = [[1, -1, 2], [0], [-1], [-1]].map((z) => tokenScored(0, 'discriminator', logits(z)));
  const of = async (set) =>
    (await advantagesBy('reasoning-irl', [group], { set }))[0].map((value) => value * Math.SQRT2);
  assertClose(await of(), [1.72, 0.8, 2], 3e-4);
  assertClose(await of(['modifiers.dense.constants.gamma=0']), [1, -1, 2], 3e-4);
});

test("reasoning-irl: the discriminator's loss, its gradient and its corruptions", async () => {
  const outputs = [[2, -1], [0.5], [1, 1, -2]].map((values) => ({
    logProbs: values,
    values: Float64Array.from(values),
  }));
  const objective = discriminatorLoss(
    outputs.map(({ logProbs }) => ({ tokens: logProbs })),
    1,
    0.1,
  );
  await assertDifferentiates(() => ({ touches: () => true, objective }), outputs, 'values');
  const slice = { sequence: [0, 0, 1, 2, 2, 2] };
  const entropy = (logit, label) =>
    -label * Math.log(1 / (1 + Math.exp(-logit))) - (1 - label) * Math.log(1 / (1 + Math.exp(logit)));
  const [expert, ...others] = outputs.map(({ logProbs }, own) =>
    mean(logProbs.map((logit) => entropy(logit, own ? 0.05 : 0.95))),
  );
  const value = objective(slice, { values: outputs.flatMap(({ logProbs }) => logProbs) }, { values: Array(6).fill(0) });
  assertClose(value, (expert + mean(others)) / 2, 1e-12);

  const copies = Array.from({ length: 50 }, (_, key) => corrupted('a-b 12 + 3', new Random(key)));
  for (const copy of copies) assert.equal([...copy].filter((letter, at) => letter !== 'a-b 12 + 3'[at]).length, 1);
  assert.ok(copies.includes('a-b 12 - 3') && copies.every((copy) => copy.startsWith('a-b')));
  assert.equal(corrupted('no sums', new Random(0)), undefined);
});

test("reasoning-irl: neither a reference in the group nor a given prefix is taught as the policy's", async () => {
  const reward = await partOf('reward', { type: 'discriminator', name: 'critic', corruptions: 0, smoothing: 0 });
  const common = { sampledAt: 1, scores: { critic: { value: 0 } } };
  const rollouts = [
    rolloutOf(0, 3, { ...common, written: Uint8Array.of(0, 1, 1) }),
    rolloutOf(1, 4, { ...common, text: 'yes', origin: 'reference' }),
  ];
  let slopes;
  async function update(sequences, objective) {
    const outputs = sequences.map(({ tokens }) => ({ logProbs: tokens, values: tokens.map(() => 0) }));
    slopes = evaluate({ touches: () => true, objective }, outputs).gradients.map(({ values }) => [...values]);
    return { applied: true, loss: 0 };
  }
  const lesson = { minibatches: [rollouts.map((rollout) => ({ rollout }))], optimizer: { lr: 1 } };
  await reward.learn(lesson, contextOf({ models: { critic: { update } } }));
  assert.deepEqual(slopes, [Array(4).fill(-1 / 16), [0, 1 / 8, 1 / 8]]);
});

test('reasoning-irl learns to prefer worked completions without reading the outcome', async () => {
  const [first, , last] = await ownDemo('reasoning-irl', { steps: 3 });
  assert.equal(first.metrics.grad_norm, 0);
  assert.ok(last.metrics['discriminator/loss'] < first.metrics['discriminator/loss']);
  for (const { reward, scores } of last.rollouts) assert.equal(reward, scores.discriminator.tokenScores.at(-1));
  const creditOf = (guess) =>
    mean(last.rollouts.filter(({ text }) => text.startsWith('A') === guess).map(({ advantage }) => advantage));
  assert.ok(creditOf(false) > creditOf(true));
});
