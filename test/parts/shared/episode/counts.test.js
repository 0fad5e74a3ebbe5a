import assert from 'node:assert/strict';
import { test } from 'node:test';
import { RewardSet } from '../../../../dist/parts/shared/mixture/reward-set.js';

const call = (name, rest) => ({ name, arguments: {}, text: '', ...rest });
const episode = {
  success: false,
  turns: [
    { calls: [call('search', { info: { cost: 2 } }), call('ask', { info: { cost: 0.5, hits: [1] } })] },
    { calls: [call('search', { failed: true })], info: { cost: 4, hits: true } },
    { calls: [], warning: true },
    { calls: [] },
  ],
};

async function valuesOf(formula, others = []) {
  const specs = [...others, { type: 'formula', name: 'read', weight: 1, formula }];
  const rewards = await RewardSet.open(specs, { type: 'sum' }, { seed: 1, warn() {} });
  const reply = { problem: { columns: {} }, text: '', group: 0, finish: 'stop' };
  return (await rewards.score([{ ...reply, ...episode }, reply], { step: 1 })).map(({ scores }) => scores.read.value);
}

test("a formula reads an episode's counts, and a plain completion as one turn", async () => {
  const expected = {
    turns: [4, 1],
    calls: [3, 0],
    'calls.search-calls.other': [2, 0],
    failed_calls: [1, 0],
    warnings: [1, 0],
    cost: [6.5, 0],
    'info.hits + info.constructor': [1, 0],
    success: [0, null],
    'calls - group_mean(calls)': [1.5, -1.5],
  };
  for (const [formula, values] of Object.entries(expected)) assert.deepEqual(await valuesOf(formula), values, formula);
});

test('a reward hides a count of the same name', async () => {
  assert.deepEqual(await valuesOf('cost', [{ type: 'formula', name: 'cost', weight: 0, formula: '7' }]), [7, 7]);
});
