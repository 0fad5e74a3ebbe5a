import { definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'reinforce++-baseline',
  summary: "Takes away each group's mean, then whitens the batch.",
  source: 'REINFORCE++ (Hu et al. 2025)',
  parts: () => ({
    advantage: { type: 'group', scale: 'none' },
    modifiers: [{ type: 'whiten' }],
  }),
});
