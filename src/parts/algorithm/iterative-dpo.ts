import { definePart, Options, Positive } from '../define.js';
import { iteratedKeys, iteratedOptions } from '../shared/preset.js';
import { ROUND_MODEL } from '../shared/round.js';

export default definePart({
  seam: 'algorithm',
  type: 'iterative-dpo',
  summary: "DPO on each prompt's best and worst completions, with the policy that began the round as its reference.",
  source: 'Self-Rewarding Language Models (Yuan et al. 2024)',
  options: Options({
    beta: Positive(0.1, 'Higher stays nearer the reference.'),
    ...iteratedOptions,
  }),
  create: ({ beta, ...updates }) => ({
    preset: {
      ...iteratedKeys(updates),
      losses: [{ name: 'policy', type: 'preference', beta, reference: ROUND_MODEL }],
    },
  }),
});
