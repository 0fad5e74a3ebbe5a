// What rlr knows of TRL's and verl's keys, against the packages themselves.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { DEFAULTS, TRAINERS } from '../../dist/recipe/trl/config.js';
import { convert } from '../../dist/recipe/trl/convert.js';
import { COUNTERPARTS, isNeedless, lackOf } from '../../dist/recipe/trl/keys.js';
import { workspace } from '../support/cli.js';
import { familyFolder } from '../support/families.js';
import { needsPeers, needsPython, root } from '../support/needs.js';
import { askPeer } from '../support/pipelines.js';

const BATCHES = [
  {},
  { per_device_train_batch_size: 4, gradient_accumulation_steps: 6, num_generations: 3 },
  { gradient_accumulation_steps: 2, steps_per_generation: 8, num_iterations: 3 },
  { generation_batch_size: 64, num_generations: 4 },
];
/** Of TRL's scripts, of its earlier versions, or of open-r1. */
const ELSEWHERE =
  /^(reward_(funcs|model_name_or_path)|max_(prompt|seq)_length|warmup_ratio|rpo_alpha|system_prompt|dataset_prompt_column|wandb_\w+)$/;

let answer;
const peer = () => (answer ??= askPeer('trl_configs.py', BATCHES));
const mapped = COUNTERPARTS.flatMap(({ trl }) => trl);

test("every field of TRL's configs is mapped or listed, and every mapped one exists", needsPeers(), () => {
  const fields = [...new Set(Object.values(peer().defaults).flatMap(Object.keys))];
  assert.deepEqual(
    fields.filter((key) => !mapped.includes(key) && !lackOf(key) && !isNeedless(key)),
    [],
  );
  assert.deepEqual(
    mapped.filter((key) => !fields.includes(key) && !ELSEWHERE.test(key)),
    [],
  );
});

test("the defaults are TRL's, so writing them all out changes nothing", needsPeers(), () => {
  for (const trainer of TRAINERS) {
    const real = peer().defaults[trainer];
    for (const [key, value] of Object.entries(DEFAULTS[trainer]))
      assert.deepEqual(value, real[key], `${trainer} ${key}`);
    const [whole, bare] = [real, {}].map((given) => ({
      ...convert({ ...given, use_peft: true }, trainer, '.'),
      ignored: [],
    }));
    assert.deepEqual(whole, bare);
  }
});

test("a step has TRL's completions and updates", needsPeers(), () => {
  const ours = BATCHES.map((given) => {
    const { rollout, algorithm } = convert(given, 'grpo', '.').recipe;
    return { completions: rollout.prompts * rollout.group, updates: algorithm.epochs * algorithm.minibatches };
  });
  assert.deepEqual(ours, peer().batches);
});

test("verl's keys exist", needsPeers(), () => {
  const isAbsent = (path) => path.split('.').reduce((tree, key) => tree?.[key], peer().verl) === undefined;
  assert.deepEqual(COUNTERPARTS.flatMap(({ verl }) => verl).filter(isAbsent), []);
});

test(
  "the notebook's port trains as the page has it, on a tiny model and rows of GSM8K's form",
  needsPython(),
  async () => {
    const page = readFileSync(join(root, 'docs/from-trl.md'), 'utf8');
    const files = Object.fromEntries(
      [...page.matchAll(/^```\w+\n# (\S+)\n(.*?)^```/gms)].map(([, name, text]) => [name, text]),
    );
    const rows = Array.from({ length: 6 }, (_, at) =>
      JSON.stringify({ question: `${at}+1?`, answer: `Add.\n#### ${at + 1}` }),
    );
    const model = familyFolder('qwen3', { max_position_embeddings: 512 });
    const { json } = workspace({ ...files, 'rows.jsonl': rows.join('\n') });
    const small = [
      'dataset.source=rows.jsonl',
      'dataset.validation=2',
      'train.steps=1',
      'rollout.max_tokens=4',
      'eval.max_tokens=4',
    ];
    // Untrained, it earns nothing from the three, and a run with no gradient fails.
    const set = [`model=${model}`, ...small, 'rewards.is_number.noise.std=1'].flatMap((one) => ['--set', one]);
    const { status, evals } = await json('train', 'recipe.yaml', '--threads', '1', ...set);
    assert.deepEqual([status, Object.keys(evals[0].rewards)], ['finished', ['correct', 'is_number', 'has_tags']]);
  },
);
