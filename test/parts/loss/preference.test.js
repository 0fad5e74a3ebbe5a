import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import preference from '../../../dist/parts/loss/preference.js';
import { range } from '../../../dist/util/collections.js';
import { root } from '../../support/needs.js';
import { assertClose, relativeError } from '../../support/numbers.js';

const { cases } = JSON.parse(readFileSync(join(root, 'test/fixtures/train/trl-dpo.json')));

/** The loss on given log-probabilities. `extra(index)` adds to an example. */
async function lossOf({ options, policy, reference }, extra = () => ({})) {
  const part = preference.create({ objective: 'dpo', label_smoothing: 0, sft_weight: 0, ...options });
  const examples = policy.map((tokens, index) => ({ context: [0], tokens, group: index >> 1, index, ...extra(index) }));
  const model = () => ({ score: (asked) => asked.map(({ index }) => ({ logProbs: reference[index] })) });
  const term = await part.prepare(examples, { model, current: policy.map((logProbs) => ({ logProbs })) });
  let loss = term.offset;
  const gradients = policy.flatMap((logProbs, index) => {
    const own = { logProbs: new Float64Array(logProbs.length) };
    const slice = { sequence: logProbs.map(() => index), token: range(logProbs.length) };
    if (term.touches(index)) loss += term.objective(slice, { logProbs }, own);
    return [...own.logProbs];
  });
  return { loss, gradients, metrics: term.metrics() };
}

const TRL_METRICS = {
  pair_accuracy: 'rewards/accuracies',
  margin: 'rewards/margins',
  chosen_reward: 'rewards/chosen',
  rejected_reward: 'rewards/rejected',
  chosen_logprob: 'logps/chosen',
  rejected_logprob: 'logps/rejected',
};

test("values, gradients and metrics are TRL's", async () => {
  for (const recorded of cases) {
    const { loss, gradients, metrics } = await lossOf(recorded);
    const label = JSON.stringify(recorded.options);
    assert.ok(relativeError([loss], [recorded.loss]) < 1e-9, label);
    assert.ok(relativeError(gradients, recorded.gradients.flat()) < 1e-9, label);
    for (const [ours, theirs] of Object.entries(TRL_METRICS))
      assertClose(metrics[ours], recorded.metrics[theirs], 1e-9, ours);
  }
});

test('gradients are finite differences of the loss, also with masks and weights', async () => {
  for (const recorded of cases.filter((_, at) => at % 2 === 0)) {
    const mask = (index) => Uint8Array.from(recorded.policy[index], (_, token) => token !== 1);
    const extra = (index) => ({ mask: mask(index), weight: 1 + index / 4 });
    const nudged = async (row, column, by) =>
      (
        await lossOf(
          {
            ...recorded,
            policy: recorded.policy.with(row, recorded.policy[row].with(column, recorded.policy[row][column] + by)),
          },
          extra,
        )
      ).loss;
    const slopes = recorded.policy.flatMap((values, row) =>
      values.map(async (_, column) => ((await nudged(row, column, 1e-5)) - (await nudged(row, column, -1e-5))) / 2e-5),
    );
    assertClose((await lossOf(recorded, extra)).gradients, await Promise.all(slopes), 1e-8);
  }
});

test("among rollouts it pairs a group's best and worst, and skips a tie", async () => {
  const rewards = [0.5, 0, 1, 1, 1];
  const flat = { options: { beta: 1 }, policy: rewards.map(() => [-1]), reference: rewards.map(() => [-1]) };
  const { loss, gradients } = await lossOf(flat, (at) => ({ group: Number(at > 2), rollout: { reward: rewards[at] } }));
  assertClose([loss, ...gradients], [Math.LN2, 0, 0.5, -0.5, 0, 0], 1e-12);
});
