import { ratioBounds } from '../loss/clipped-weight.js';
import { definePreset, SEVERAL_UPDATES } from '../shared/preset.js';

export default definePreset({
  type: 'cispo',
  summary: "The loss `clipped-weight`, which caps a token's weight and never drops its gradient.",
  source: 'MiniMax-M1 (MiniMax 2025)',
  options: ratioBounds,
  defaults: SEVERAL_UPDATES,
  parts: ({ min_ratio, max_ratio }) => ({ policy: { type: 'clipped-weight', min_ratio, max_ratio } }),
});
