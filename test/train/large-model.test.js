// A model folder that would take minutes to read.
import assert from 'node:assert/strict';
import { statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { safetensorsHeader } from '../../dist/checkpoint/safetensors.js';
import { blueprintOf, countParameters, parseConfig } from '../../dist/families/catalog.js';
import { dryRun, generate, resume, train } from '../../dist/index.js';
import { BYTE_TOKENIZER_FILES } from '../../dist/model/byte-tokenizer.js';
import { tensorsIn } from '../../dist/nn/parameters.js';
import { onEveryBreath } from '../../dist/util/breathe.js';
import lfm2 from '../families/cases/lfm2.js';
import { QWEN3 } from '../policy/hollow.js';
import { TINY } from '../support/cli.js';
import { familyFolder } from '../support/families.js';
import { scratch } from '../support/scratch.js';

/** Its file is sparse. `changes` go into config.json alone. */
function emptyModel(json, changes = {}) {
  const folder = scratch({ ...BYTE_TOKENIZER_FILES, 'config.json': JSON.stringify({ ...json, ...changes }) });
  const [config, file] = [parseConfig(json, '', 'config.json'), join(folder, 'model.safetensors')];
  writeFileSync(file, safetensorsHeader(tensorsIn(blueprintOf(config).parameters), 'F32'));
  truncateSync(file, statSync(file).size + 4 * countParameters(config));
  return folder;
}

const folder = scratch(TINY);
process.env.RLR_CACHE = join(folder, 'cache');
const common = { store: join(folder, 'runs'), threads: 1, device: 'cpu' };
const recipeOf = (model) => ({
  type: 'sft',
  model,
  lora: {},
  dataset: join(folder, 'sums.jsonl'),
  train: { steps: 1, batch: 2, memory: '200GB' },
});
const large = { ...QWEN3['8b'], num_hidden_layers: 128, eos_token_id: 256 };

test("a dry run checks a large model's tensors without reading them", async () => {
  const signal = AbortSignal.timeout(20_000);
  const { model } = await dryRun({ ...common, signal, recipe: recipeOf(emptyModel(large)) });
  assert.ok(model.parameters > 25e9);
  for (const [changes, message] of [
    [{ num_hidden_layers: 129 }, /has no tensor model.layers.128/],
    [{ intermediate_size: 12_000 }, /gate_proj.weight has shape .* but config.json implies/],
  ])
    await assert.rejects(dryRun({ ...common, signal, recipe: recipeOf(emptyModel(large, changes)) }), message);
});

test('a model whose first layers are recurrent is timed', async () => {
  const model = emptyModel({ ...lfm2.lfm2.config, num_hidden_layers: 2, vocab_size: 2e5 });
  const recipe = { ...recipeOf(model), type: 'rl', rewards: [{ type: 'random' }], train: { steps: 1 } };
  const rollout = { prompts: 1, group: 2, max_tokens: 8 };
  const { stages } = await dryRun({ ...common, recipe: { ...recipe, rollout }, timed: true });
  assert.ok(stages[0].seconds.long > 0);
});

test('the reference under a new adapter takes no memory', async () => {
  const recipe = { ...recipeOf(familyFolder('qwen3')), type: 'rl', rewards: [{ type: 'random' }], train: { steps: 1 } };
  const peakAt = async (kl) =>
    (await dryRun({ ...common, recipe: { ...recipe, algorithm: { type: 'grpo', kl }, rollout: { max_tokens: 4 } } }))
      .memory.expected_peak;
  assert.equal(await peakAt(0.1), await peakAt(0));
});

test('a stage that merges an adapter of a tied head is planned with a head of its own', async () => {
  const first = recipeOf(familyFolder('qwen2'));
  const weightsAfter = async (targets) => {
    const recipe = { ...first, model: 'first', lora: null, stages: [{ ...first, name: 'first', lora: { targets } }] };
    return (await dryRun({ ...common, recipe })).model.parameters;
  };
  assert.equal((await weightsAfter(['lm_head'])) - (await weightsAfter(['q_proj'])), 257 * 48);
});

test('a signal stops its hashing', async () => {
  const training = train({ ...common, signal: AbortSignal.timeout(300), recipe: recipeOf(emptyModel(large)) });
  await assert.rejects(training, { name: 'Interrupted' });
});

test('a signal stops the loading of a model at its next piece, and the run can be resumed', async (t) => {
  const [model, stop] = [familyFolder('qwen3'), new AbortController()];
  let breaths = 0;
  t.after(onEveryBreath(() => (breaths += Number(stop.signal.aborted))));
  const { signal } = stop;
  const { run, status } = await train({ ...common, signal, recipe: recipeOf(model), onStart: () => stop.abort() });
  await assert.rejects(generate({ ...common, signal, model, prompt: ['1+2?'] }), { name: 'Interrupted' });
  assert.ok(status === 'interrupted' && breaths < 6, `${status} after ${breaths}`);
  assert.equal((await resume({ ...common, run })).status, 'finished');
});
