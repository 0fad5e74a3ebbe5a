import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { builtInParts } from '../../src/parts/catalog.js';
import { init } from '../../src/recipe/init.js';
import { loadRecipe } from '../../src/recipe/load.js';
import { partSchema } from '../../src/recipe/resolve-part.js';
import { FILE_KEYS, slotOf, STAGE_SCHEMAS } from '../../src/recipe/schema.js';
import { convert } from '../../src/recipe/trl/convert.js';
import { COUNTERPARTS, VERL_ROOT } from '../../src/recipe/trl/keys.js';
import { root } from '../support/needs.js';
import { scratch } from '../support/scratch.js';

const NAMES = 'model_name_or_path: owner/model\ndataset_name: owner/data\n';

async function converted(config, options = {}, name = 'config.yaml') {
  const folder = scratch({ [name]: NAMES + config, 'rewards.py': '' });
  const { file, from } = init({ file: join(folder, 'recipe.yaml'), from: join(folder, name), ...options });
  const { recipe } = await loadRecipe({ recipe: file });
  return { recipe, ...from!, differing: from!.differences.map(({ key }) => key), text: readFileSync(file, 'utf8') };
}

const pick = (tree, ...keys) => keys.map((key) => key.split('.').reduce((inner, step) => inner?.[step], tree));

test("a GRPO config means the same, with TRL's defaults where it is silent", async () => {
  const { recipe, differing, ignored, text } = await converted(
    `dataset_config: main
per_device_train_batch_size: 4
gradient_accumulation_steps: 2
steps_per_generation: 4
num_iterations: 3
num_generations: 16
max_steps: 600
warmup_steps: 60
save_steps: 120
eval_strategy: steps
eval_steps: 30
beta: 0.04
loss_type: dr_grpo
scale_rewards: no
lr_scheduler_type: cosine_with_min_lr
lr_scheduler_kwargs: {min_lr_rate: 0.1}
use_peft: True
reward_funcs: [accuracy, repetition_penalty, my.rewards.units]
reward_weights: [1, 0.5, 2]
repetition_max_penalty: -0.5
report_to: [wandb]
use_vllm: true
hub_token: not-to-be-copied
repetition_penalty: 1.1
"odd\\nseed: 7": 1
`,
    { processes: 8 },
  );
  // 4 * 8 * 4 completions are 8 groups, and get 4 / 2 updates in each of 3 passes.
  assert.deepEqual(
    pick(recipe, 'rollout.prompts', 'rollout.group', 'updates.minibatches', 'updates.epochs'),
    [8, 16, 2, 3],
  );
  assert.deepEqual(
    pick(recipe, 'train.steps', 'train.warmup', 'train.checkpoint_every', 'eval.every'),
    [100, 10, 20, 5],
  );
  assert.deepEqual(pick(recipe, 'train.lr', 'train.min_lr', 'seed', 'rollout.max_tokens'), [1e-6, 1e-7, 42, 512]);
  assert.deepEqual(pick(recipe, 'losses.0.aggregate', 'losses.1.weight', 'advantage.scale'), [
    'fixed-length',
    0.04,
    'none',
  ]);
  assert.deepEqual(pick(recipe, 'lora', 'dataset.source', 'dataset.validation'), [
    { rank: 16, alpha: 32, targets: ['q_proj', 'v_proj'] },
    'hf://datasets/owner/data:main',
    'hf://datasets/owner/data:main:test',
  ]);
  assert.deepEqual(pick(recipe, 'rewards.0.type', 'rewards.1.weight', 'rewards.2.name', 'rewards.2.weight'), [
    'math',
    0.25,
    'units',
    2,
  ]);
  assert.deepEqual(differing, ['use_bias_correction_kl', 'lora_dropout', 'repetition_penalty', 'odd\nseed: 7']);
  assert.deepEqual(ignored, ['use_vllm', 'hub_token']);
  assert.match(text, /^# {3}lora_dropout: rlr has no dropout\.$/m);
  assert.doesNotMatch(text, /not-to-be-copied/);
});

test('each trainer and loss gives a recipe that loads', async () => {
  for (const [name, config, expected] of [
    [
      'grpo.yaml',
      'loss_type: cispo\nepsilon_high: 4',
      { 'losses.0.max_ratio': 4, 'train.epochs': 3, 'train.schedule': 'linear' },
    ],
    [
      'grpo.yaml',
      'loss_type: sapo\nmask_truncated_completions: true',
      { 'losses.0.type': 'soft-clipped', 'filters.0.type': 'finished' },
    ],
    [
      'grpo.yaml',
      'importance_sampling_level: sequence\nloss_type: grpo',
      { 'losses.0.ratio': 'sequence', 'losses.0.high': 0.2, 'updates.minibatches': 1 },
    ],
    [
      'grpo.yaml',
      'multi_objective_aggregation: normalize_then_sum\nmin_p: 0.1',
      { 'advantage.per_reward': true, 'rollout.min_p': 0.1 },
    ],
    [
      'a.yaml',
      'normalize_advantages: true',
      { 'rollout.prompts': 4, 'shapers.0.weight': 0.05, 'modifiers.0.over': 'rollouts' },
    ],
    [
      'sft/a.yaml',
      'warmup_ratio: 0.1\nnum_processes: 2\nbf16: false',
      { type: 'sft', 'train.batch': 16, 'train.warmup': 0.1, 'train.precision': 'float32' },
    ],
    [
      'a.yaml',
      'loss_type: [ipo, sft]\nloss_weights: [1, 0.2]',
      { 'losses.0.objective': 'ipo', 'losses.0.sft_weight': 0.2 },
    ],
    ['a.yaml', 'center_rewards_coefficient: 0.01', { type: 'reward-model', 'losses.0.center': 0.01, 'train.lr': 1e-4 }],
    [
      'dpo.yaml',
      'lr_scheduler_type: constant\nwarmup_steps: 9\nmax_grad_norm: 0',
      { 'train.warmup': 0, 'optimizer.clip': 0 },
    ],
    [
      'sft.yaml',
      'datasets: [{path: a/b, fraction: 0.2}, {path: c/d, fraction: 0.8}]',
      { 'dataset.mix.part2.weight': 0.8 },
    ],
    ['sft.yaml', 'dataset_train_split: train_sft[:50]', { 'dataset.split': 'train_sft', 'dataset.limit': 50 }],
    ['sft.yaml', 'optim: adamw_8bit', { 'optimizer.bits': 8 }],
    ['sft.yaml', 'use_peft: true\nlora_target_modules: all-linear', { 'lora.targets.0': 'all-linear' }],
    ['sft.yaml', 'optim: paged_adamw_8bit', { 'optimizer.bits': 8 }],
    ['sft.yaml', 'optim: paged_adamw_32bit', { 'optimizer.bits': undefined }],
    ['dpo.yaml', 'evaluation_strategy: steps\neval_steps: 7', { 'eval.every': 7 }],
  ] as const) {
    const { recipe } = await converted(config, {}, name);
    assert.deepEqual(pick(recipe, ...Object.keys(expected)), Object.values(expected), config);
  }
});

test("on the policy that sampled, the KL has the gradient of TRL's", () => {
  const [reference, sampled, step] = [-1.3, -0.4, 1e-6];
  const trl = (logProb) => (Math.exp(reference - logProb) - (reference - logProb) - 1) * Math.exp(logProb - sampled);
  const k2 = (logProb) => (logProb - reference) ** 2 / 2;
  const slope = (loss) => (loss(sampled + step) - loss(sampled - step)) / (2 * step);
  assert.ok(Math.abs(slope(trl) - slope(k2)) < 1e-8);
  assert.deepEqual(pick(convert({ beta: 0.1 }, 'grpo', '.').recipe, 'algorithm.kl_estimator'), ['k2']);
});

test('a config that cannot be converted names its line, and writes nothing', () => {
  for (const [config, message] of [
    ['num_generations: 16', /a\.yaml:1: num_generations is 16, .* batch of 8 completions.*--processes/],
    ['num_generations: 2\nlearning_rate: fast', /a\.yaml:2: learning_rate must be a number/],
    ['num_generations: 2\nloss_type: dr-grpo', /Did you mean "dr_grpo"/],
    ['reward_funcs: [a.b]\nreward_weights: [1, 2]', /a number for each of the 1 rewards/],
    ['learning_rate: 1', /Add --trainer/],
    ['- 1', /is a map of keys/],
    ['actor_rollout_ref: {}', /no config of TRL's/],
  ] as const) {
    const folder = scratch({ 'a.yaml': config });
    assert.throws(() => init({ file: join(folder, 'b.yaml'), from: join(folder, 'a.yaml') }), message);
    assert.ok(!existsSync(join(folder, 'b.yaml')));
  }
});

test("a key of TRL's or verl's is answered with ours", async () => {
  for (const [set, message] of [
    ['beta=0.1', /TRL's beta is "algorithm.kl"/],
    ['algorithm.beta=0.1', /"algorithm.kl"/],
    ['rollout.num_generations=4', /"rollout.group"/],
    ['lora.r=8', /"lora.rank"/],
    ['lora.lora_dropout=0.1', /no equivalent: rlr has no dropout/],
    ['actor_rollout_ref.actor.optim.lr=1', /verl's actor_rollout_ref.actor.optim.lr is "train.lr"/],
    ['rollout.n=4', /"rollout.group"/],
    ['optimizer=adamw_8bit', /write optimizer: \{bits: 8\}/],
    ['optimizer.type=PagedAdamW8bit', /write optimizer: \{bits: 8\}/],
    ['optimizer.beta=0.9', /Did you mean "beta1"/],
  ] as const)
    await assert.rejects(loadRecipe({ recipe: 'lab', set: [set] }), message);
});

test('the table has real keys, and the page shows all of it', () => {
  const has = (schema, path: string[]) =>
    path.length === 0 || (schema?.properties?.[path[0]!] && has(schema.properties[path[0]!], path.slice(1)));
  const page = readFileSync(join(root, 'docs/from-trl.md'), 'utf8');
  const cell = (keys: string[]) => keys.map((key) => `\`${key.replace(VERL_ROOT, '')}\``).join(', ');
  for (const { ours, trl, verl, remark } of COUNTERPARTS) {
    const [first = '', ...rest] = ours.split('.');
    const slot = rest.length > 0 && slotOf(first);
    const exists = slot
      ? builtInParts(slot.seam).some((part) =>
          slot.list ? part.type === rest[0] && has(part.options, rest.slice(1)) : has(partSchema(part, false), rest),
        )
      : first in FILE_KEYS || Object.values(STAGE_SCHEMAS).some((schema) => has(schema, [first, ...rest]));
    assert.ok(exists, ours);
    const row = `| ${cell(trl)} | ${cell(verl)} | \`${ours}\`${remark ? `, ${remark}` : ''} |`.replaceAll('  ', ' ');
    assert.ok(page.includes(row), `docs/from-trl.md lacks the row ${row}`);
  }
});

test('local files stay local, and a slice or a LoRA rank that is not taken is told', () => {
  const datasets = [{ path: 'json', data_files: 'my.jsonl', split: 'train[:5%]' }];
  const { recipe, differences } = convert({ model_name_or_path: 'a/b', datasets, lora_r: 8 }, 'reward', '.');
  assert.deepEqual(recipe.dataset, { source: './my.jsonl' });
  assert.deepEqual(
    differences.map(({ key }) => key),
    ['lora_r', 'split'],
  );
});

test("a dataset that is named as in `load_dataset` is given the hub's address", async () => {
  const recipe = join(scratch({ 'a.yaml': 'model: a/b\ndataset: openai/gsm8k\nrewards: [math]' }), 'a.yaml');
  await assert.rejects(loadRecipe({ recipe }), /write hf:\/\/datasets\/openai\/gsm8k/);
});

test('load_in_4bit becomes lora.quantize, and whatever would round otherwise is told', () => {
  const outcome = (given: object) => {
    const all = { model_name_or_path: 'a/b', dataset_name: 'c/d', load_in_4bit: true, lora_dropout: 0, ...given };
    const { recipe, differences } = convert(all, 'reward', '.');
    return [(recipe.lora as { quantize?: string } | undefined)?.quantize, ...differences.map(({ key }) => key)];
  };
  assert.deepEqual(outcome({ use_peft: true, bnb_4bit_quant_type: 'nf4' }), ['nf4']);
  assert.deepEqual(outcome({}), [undefined, 'load_in_4bit']);
  const other = { bnb_4bit_quant_type: 'fp4', use_bnb_nested_quant: true };
  assert.deepEqual(outcome({ use_peft: true, ...other }), ['nf4', ...Object.keys(other)]);
});
