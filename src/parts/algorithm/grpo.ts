import { definePreset } from '../shared/preset.js';

export default definePreset({
  type: 'grpo',
  summary: 'The advantage `group`, and the loss `clipped` under the name `policy`.',
  source: 'DeepSeekMath (Shao et al. 2024). As in verl and TRL, the default is a mean over tokens and no KL term',
});
