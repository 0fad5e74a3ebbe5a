import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean } from '../../dist/util/numbers.js';
import { contextOf, partOf, rolloutOf } from '../parts/parts.js';
import { column, stepsOf } from '../support/methods/reward-demos.js';
import { assertClose } from '../support/numbers.js';

test('clipo: only right rollouts of mixed groups are charged, up to the cap, and the head learns', async () => {
  const shaper = await partOf('shaper', { type: 'contrastive', warmup: 0, size: 8, lr: 0.05 });
  const at = (outcome, ...state) => rolloutOf(outcome, 2, { state });
  const score = async (all) =>
    all.map(({ state }) => ({ logProbs: [0, 0], hidden: Float32Array.of(...state, ...state) }));
  const groups = [
    [at(1, 1, 0, 0), at(1, 1, 0, 0), at(0, 1, 0, 0)],
    [at(1, 1, 3, 0), at(1, 1, -3, 0), at(0, 1, 3, 0.5)],
    [at(1, 1, 0, 0), at(1, 0, 1, 0), at(1, 0, 0, 1)],
    [at(1, 1, 0, 0), at(0, 0, 1, 0), at(0, 0, 0, 1)],
  ];
  const context = contextOf({ models: { policy: { score } } });
  const charges = await shaper.shape(groups, context);
  assert.ok(charges.every(([first]) => first === 0));
  const last = charges.map(([, charge]) => charge);
  assertClose(
    [...last.slice(0, 4), ...last.slice(5)],
    [-0.2 * Math.LN2, -0.2 * Math.LN2, 0, -0.5, ...Array(7).fill(0)],
    1e-6,
  );
  const before = context.logged['contrastive/loss'];
  for (let step = 0; step < 40; step++) await shaper.shape(groups, context);
  assert.ok(before > 2 && context.logged['contrastive/loss'] < 0.5, `${before}, ${context.logged['contrastive/loss']}`);
});

test('clipo: after its warm-up, right rollouts lose some of their lead where a group has two, and a wrong one', async () => {
  const leads = (group) => column(group, ({ reward }) => reward - mean(column(group, 'reward')));
  const [warming] = await stepsOf('clipo', ['advantage.scale=none']);
  assertClose(column(warming.rollouts, 'advantage'), warming.groups.flatMap(leads), 1e-6);
  const [{ groups, metrics }] = await stepsOf('clipo', ['advantage.scale=none', 'shapers.contrastive.warmup=0']);
  const charges = groups.flatMap((group) => {
    const [right, wrong] = [group.filter(({ correct }) => correct), group.find(({ correct }) => !correct)];
    return wrong && right.length > 1 ? right.map(({ advantage }) => 1 - (advantage - wrong.advantage)) : [];
  });
  assert.equal(charges.length, metrics['contrastive/anchors']);
  assert.ok(Math.min(...charges) > -1e-6 && Math.max(...charges) > 0.01 && Math.max(...charges) < 0.5 + 1e-6);
});
