// Process rewards on the harder lab: docs/results.md.
import { fileURLToPath } from 'node:url';
import { accuracy, difference, firstErrorRank, lately, length, spent, toReach } from './columns.js';

const WITH_RM = fileURLToPath(new URL('lab-hard-rm.yaml', import.meta.url));

const alone = (name, ...set) => [name, { with: [name], set }];
const withPrm = (name, ...set) => [name, { recipe: 'lab-hard-prm', with: [name], set }];

export const variants = Object.fromEntries([
  ['grpo', {}],
  ...['step-sum', 'clip-delta', 'prof', 'vppo', 'ppr-renorm', 'prorag', 'faithrl'].map((name) => withPrm(name)),
  ['clip-alone', withPrm('clip-delta', 'shapers.clip-delta.formula=clipped')[1]],
  ...['vprm', 'reasoning-irl', 'teacher-forcing-reward', 'mig', 'mrt', 'scrl'].map((name) => alone(name)),
  alone('prime', 'train.steps=36'),
  alone('grpo-vps', 'rewards.belief.steps.uncertain.quantile=0.8', 'rewards.belief.steps.uncertain.per_step=2'),
  alone('spae', 'rollout.retries=0', 'rewards.certainty.count=2', 'rewards.certainty.forced.max_tokens=3'),
  alone('cir-sr'),
  alone('treerl', 'rollout.group=3'),
  alone('p2s', 'rewards.path.chunks=2', 'rewards.path.chain=reference'),
  ['rm-alone', { recipe: WITH_RM }],
  ['red', { recipe: WITH_RM, with: ['red'] }],
  ...['tp-grpo', 'llm-critic-dense-rewards'].map((name) =>
    alone(name, `rewards.${name === 'tp-grpo' ? 'process' : 'quality'}.stand_in=true`),
  ),
  alone('int', 'stages.mended.rollout.max_tokens=112', 'stages.mended.train={steps: 20, lr: 1.0e-4}'),
]);

export const asked = { samples: 2 };

export const columns = {
  accuracy,
  'minus GRPO': difference,
  'rollouts to reach GRPO': toReach('replies'),
  'rollouts in all': spent('replies'),
  'first error': firstErrorRank,
  length,
  'needless steps': lately('needless_steps', 2),
};
