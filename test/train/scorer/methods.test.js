import assert from 'node:assert/strict';
import { test } from 'node:test';
import { train } from '../../../dist/index.js';
import { familyFolder } from '../../support/families.js';
import { sharedCache } from '../../support/stage-cache.js';
import { engine, recipeFile, rowsFile, withChatTemplate } from './support.js';

process.env.RLR_CACHE = sharedCache;
const RETRAINING = ['odin', 'grm', 'secrets-of-rlhf-2', 'brme', 'reward-based-scaling'];

test("every method trains on a user's pairs and chat model, under LoRA", async () => {
  const rows = [1, 2, 3, 4].map((n) => ({
    prompt: `${n}+1?`,
    answer: `${n + 1}`,
    chosen: `It is ${n + 1}`,
    rejected: 'No',
  }));
  const recipe = recipeFile({
    model: withChatTemplate(familyFolder('qwen2')),
    lora: { rank: 2 },
    dataset: rowsFile(rows),
    stages: [{ name: 'rm', type: 'reward-model', replies: { max_tokens: 4 }, train: { steps: 2, batch: 2 } }],
    rewards: [{ type: 'model', name: 'quality', source: 'rm' }],
    rollout: { prompts: 2, group: 2, max_tokens: 4 },
    train: { steps: 1 },
  });
  for (const method of [...RETRAINING, 'par', 'rm-ensembles-wco-uwo', 'variance-aware-rlhf', 'cooper']) {
    const { steps } = await train({ ...engine, recipe, with: [method] });
    assert.ok(steps[0].metrics.grad_norm > 0, method);
  }
});
