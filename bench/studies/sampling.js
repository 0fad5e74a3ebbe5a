// Samplers, budgets and curricula on the harder lab: docs/results.md.
import { accuracy, difference, lately, spent, toReach } from './columns.js';

const alone = (name, ...set) => [name, { with: [name], set }];

export const variants = Object.fromEntries([
  ['grpo', {}],
  ...['dps', 'coba-rl', 'ar3po', 'adagrpo', 'rorecomp', 'h1'].map((name) => alone(name)),
  ['dps-few', alone('dps', 'sampler.candidates=3', 'rollout.group=4')[1]],
  alone('reverse-curriculum', 'rollout.prompts=16'),
  alone('weighted-grpo', 'sampler.pool=24', 'sampler.samples=16'),
  alone('curious-vla', 'sampler.pool=40', 'sampler.samples=16', 'sampler.rounds=2', 'train.steps=45'),
  alone('mulferl', 'train.steps=48'),
  ['h1+adagrpo', { with: ['adagrpo', 'h1'], set: ['sampler=curriculum'] }],
  ['h1+reverse-curriculum', { with: ['h1', 'reverse-curriculum'], set: ['rollout.prompts=16'] }],
]);

export const asked = { samples: 2 };

export const columns = {
  accuracy,
  'minus GRPO': difference,
  'tokens to reach GRPO': toReach('tokens'),
  'tokens in all': spent('tokens'),
  'groups with no signal': lately('signal_free', 2),
};
