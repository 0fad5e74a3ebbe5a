// The peak memory of loading a model and of steps of GRPO, through `rlr train`, beside the planner's figure.
//   node bench/peak-memory.js <4b | 8b | tiny | model> [--layers N] [rlr train's flags]
// A shape is Qwen3's, with random weights. By default it takes two steps of LoRA on a 4-bit base, each on one group of
// 8 completions that all run to 2,048 tokens. For example:
//   node bench/peak-memory.js 4b --device cpu --set train.memory=8GB
//   node bench/peak-memory.js tiny --set rollout.max_tokens=16000 --set lora=null
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { main } from '../dist/cli/main.js';
import { Gpu } from '../dist/device/cuda/gpu.js';
import { LocalModel } from '../dist/policy/local-model.js';
import { StageModels } from '../dist/train/models.js';
import { QWEN3 } from '../test/policy/hollow.js';
import { writeRandomModel } from './large-model.js';
import { gigabytes, scratch, show } from './support.js';

const [name, ...flags] = process.argv.slice(2);
const layers = flags[0] === '--layers' ? { num_hidden_layers: Number(flags.splice(0, 2)[1]) } : {};
const recipe = {
  model: name in QWEN3 ? writeRandomModel({ ...QWEN3[name], ...layers }) : name,
  lora: { quantize: 'nf4' },
  dataset: 'prompts.jsonl',
  algorithm: 'grpo',
  rewards: [{ type: 'random' }],
  rollout: { prompts: 1, group: 8, max_tokens: 2048 },
  train: { steps: 2 },
  eval: { bench: [] },
};
writeFileSync(join(scratch, 'recipe.yaml'), JSON.stringify(recipe));
writeFileSync(join(scratch, 'prompts.jsonl'), `${JSON.stringify({ prompt: ' a b c d'.repeat(50) })}\n`);

function around(owner, method, wrap) {
  const original = owner.prototype[method];
  owner.prototype[method] = function (...call) {
    return wrap((...given) => original.apply(this, given), call, this);
  };
}

// All that is in use on the card, with the driver's own memory and that of any other program.
let onGpu = 0;
around(Gpu, 'allocateLasting', (allocate, call, { addon }) => {
  const allocation = allocate(...call);
  onGpu = Math.max(onGpu, addon.memoryBytes(false) - addon.memoryBytes(true));
  return allocation;
});
around(LocalModel, 'generate', (generate, [requests, options]) => generate(requests, { ...options, ignoreStop: true }));

const peaks = () =>
  `${gigabytes(1024 * process.resourceUsage().maxRSS)} resident${onGpu ? `, ${gigabytes(onGpu)} on the GPU` : ''}`;
const lines = new Map();
around(StageModels, 'learning', async (load, _, { plan }) => {
  const started = performance.now();
  const models = await load();
  if (lines.size > 0) return models;
  lines.set('Seconds to load', ((performance.now() - started) / 1000).toFixed(1));
  lines.set('Peak while loading', peaks()).set('Resident once loaded', gigabytes(process.memoryUsage.rss()));
  lines.set("The planner's peak", gigabytes(plan.memory.expectedPeak));
  return models;
});

const command = ['train', join(scratch, 'recipe.yaml'), '--store', join(scratch, 'runs'), ...flags];
process.exitCode = await main([...process.argv.slice(0, 2), ...command]);
for (const [label, value] of lines.set('Peak of the whole run', peaks())) show(label, value);
