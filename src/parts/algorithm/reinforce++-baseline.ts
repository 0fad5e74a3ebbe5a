import { clipOption, definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'reinforce++-baseline',
  summary: "Takes away each group's mean, then whitens the batch.",
  source: 'REINFORCE++ (Hu et al. 2025)',
  options: clipOption(),
  parts: ({ clip }) => ({
    advantage: { type: 'group', scale: 'none' },
    modifiers: [{ type: 'whiten' }],
    policy: { type: 'clipped', ...clip },
  }),
});
