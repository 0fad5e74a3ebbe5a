// Worked examples for the methods that mix rewards. `right` and `quality` read columns, so no model is needed.
import { join } from 'node:path';
import { loadRecipe } from '../../../dist/index.js';
import { RewardSet } from '../../../dist/parts/shared/mixture/reward-set.js';
import { Steering } from '../../../dist/train/steering.js';
import { PartRack } from '../../../dist/train/trainer.js';
import { examplesFrom } from '../../parts/loop.js';
import { contextOf, rolloutOf } from '../../parts/parts.js';
import { scratch } from '../scratch.js';

const folder = scratch({
  'column.mjs': `export default { seam: 'reward', create: (_, { name }) => ({
    score: (all) => all.map(({ problem }) => problem.columns[name] ?? null) }) };`,
  'mine.yaml': `{extends: lab, replace: [rewards],
    rewards: [{type: ./column.mjs, name: right}, {type: ./column.mjs, name: quality}]}`,
});

/**
 * Scores rows of [right, quality, {length, text, group, ...columns}] at a step of 101, and takes their advantages.
 * `history` holds the metrics of earlier steps.
 */
export async function run(method, rows, { set = [], step = 1, maxTokens = 100, history = [], models } = {}) {
  const { recipe } = await loadRecipe({
    recipe: join(folder, 'mine.yaml'),
    with: [method].flat(),
    set: ['train.steps=101', ...set],
  });
  const rack = new PartRack({ seed: 1, steered: new Set(), warn() {} });
  const steering = await Steering.open(recipe, rack);
  for (const metrics of history) steering.observe(metrics);
  const controls = await steering.advance(step);
  const { stage } = steering;
  const context = contextOf({ step, totalSteps: 101, maxTokens, models });
  const sampled = rows.map(([right, quality, { length = 1, text = 'A:1', group = 0, ...columns } = {}], sample) =>
    rolloutOf(null, length, { text, group, sample, problem: { answer: '1', columns: { right, quality, ...columns } } }),
  );
  const scored = await (await RewardSet.open(stage.rewards, stage.mixer, rack.context)).score(sampled, context);
  const rollouts = sampled.map((rollout, index) => ({ ...rollout, ...scored[index] }));
  const estimator = await rack.create('advantage', stage.advantage);
  const modifiers = await rack.createAll('modifier', stage.modifiers);
  const examples = await examplesFrom({ estimator, modifiers }, rollouts, context);
  return {
    controls,
    examples,
    losses: await rack.createAll('loss', stage.losses),
    rewards: rollouts.map(({ reward }) => reward),
    advantages: examples.map(({ advantages }) => advantages[0]),
    score: (name) => rollouts[0].scores[name].value,
  };
}
export const rewardsOf = async (...call) => (await run(...call)).rewards;
export const zip = (...columns) => columns[0].map((_, index) => columns.map((column) => column[index]));
export const lengths = (...all) => all.map((length) => ({ length }));
