// Whether exploration keeps pass@32 up on the harder lab: docs/results.md.
import { accuracy, covered, difference } from './columns.js';

const METHODS = ['outcome-based-exploration', 'diver', 'eepo', 'meds', 'sus'];

export const variants = {
  grpo: {},
  ...Object.fromEntries(METHODS.map((name) => [name, { with: [name] }])),
  'eepo-gentle': { with: ['eepo'], set: ['rollout.lr=3e-4'] },
};

export const asked = { samples: 32, limit: 64 };

export const columns = {
  accuracy,
  'minus GRPO': difference,
  'pass@32': covered(({ pass_at_k: curve }, side) => curve.at(-1)[side ? 'b' : 'a'], 3),
  'answer entropy': covered(({ answer_entropy: entropy }, side) => entropy[side], 2),
};
