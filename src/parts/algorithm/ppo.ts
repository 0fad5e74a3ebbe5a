import { criticOptions } from '../advantage/gae.js';
import { clipOption, definePreset, SEVERAL_UPDATES } from '../shared/preset.js';

export default definePreset({
  type: 'ppo',
  summary: 'The advantage `gae`, which trains a critic as large as the policy, whitened over the batch.',
  source: 'Proximal Policy Optimization Algorithms (Schulman et al. 2017)',
  options: { ...clipOption(), ...criticOptions },
  defaults: { kl_in: 'reward', ...SEVERAL_UPDATES },
  parts: ({ gamma, lambda, critic, aggregate }) => ({
    advantage: { type: 'gae', gamma, lambda, critic, aggregate },
    modifiers: [{ type: 'whiten' }],
  }),
});
