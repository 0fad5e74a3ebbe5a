// Models that do not fit on the GPU: what is said, and that nothing is left behind.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { openModelSource } from '../../../dist/checkpoint/source.js';
import { openCuda } from '../../../dist/device/cuda/open.js';
import { loadFrozen } from '../../../dist/eval/engine.js';
import { blueprintOf } from '../../../dist/families/catalog.js';
import { train } from '../../../dist/index.js';
import { resolveLora } from '../../../dist/nn/lora.js';
import { LocalModel } from '../../../dist/policy/local-model.js';
import { LIMITS, quiet } from '../../support/models.js';
import { TINY } from '../../support/cli.js';
import { scratch } from '../../support/scratch.js';
import { needsCuda } from './support.js';

const RECIPE = {
  type: 'sft',
  model: { shape: { layers: 1, width: 32, heads: 2, mlp: 64, context: 64 } },
  dataset: 'sums.jsonl',
  train: { steps: 1, batch: 2 },
  eval: { bench: [] },
};
const recipe = join(scratch({ ...TINY, 'sft.yaml': JSON.stringify(RECIPE) }), 'sft.yaml');
const run = (device, ...set) => train({ recipe, device, set, threads: 1, store: scratch() });

/** A saved model, and a device on which `leave(bytes)` is all the room that is left until the test ends. */
async function crowded(t) {
  const source = await openModelSource({ source: (await run('cpu')).checkpoint, chat: false }, 1, quiet);
  const device = await openCuda('mixed');
  const { gpu } = device.runtime;
  // The first load may check the attention kernels, whose rotary table stays.
  const model = await LocalModel.load(source, device, LIMITS);
  const loaded = gpu.inUse;
  model.dispose();
  const before = gpu.inUse;
  const { addon } = gpu;
  t.after(() => (gpu.addon = addon));
  const leave = (room) => {
    const allocate = (bytes) => (gpu.inUse + bytes > before + room ? 0 : addon.allocate(bytes));
    gpu.addon = Object.setPrototypeOf({ allocate }, addon);
  };
  return { source, device, leave, weightBytes: loaded - before, leaked: () => gpu.inUse - before };
}

test('wherever loading runs out of memory, it leaves nothing behind', needsCuda, async (t) => {
  const { source, device, leave, leaked } = await crowded(t);
  const lora = resolveLora({ rank: 4 }, blueprintOf(source.config));
  for (const options of [{ values: 8 }, { fixed: true }, { lora, values: 8 }, { lora: { ...lora, quantize: 'nf4' } }]) {
    let [room, model] = [0, undefined];
    for (; !model; room += 1024) {
      leave(room);
      // The collector may meanwhile free a rotary table.
      const before = leaked();
      model = await LocalModel.load(source, device, LIMITS, options).catch(({ message }) => {
        assert.match(message, /^The model's weights do not fit\. The GPU has no room for .* in use\.$/);
      });
      model?.dispose();
      assert.ok(leaked() <= before, `${JSON.stringify(options)} in ${room} bytes`);
    }
    assert.ok(room > 10 * 1024);
  }
});

test('nor does a model whose weights cannot be read', needsCuda, async (t) => {
  const { source, device, leaked } = await crowded(t);
  const error = new Error('unreadable');
  const unreadable = { ...source, openWeights: async () => () => assert.fail(error) };
  await assert.rejects(LocalModel.load(unreadable, device, LIMITS), error);
  assert.equal(leaked(), 0);
});

test('training says what did not fit, and advises only what can help', needsCuda, async (t) => {
  const { leave, weightBytes, leaked } = await crowded(t);
  const advice =
    'in use\\. Close other .* Or train again with LoRA \\(lora: {}\\), or [^,]*nf4\\), or a smaller model\\.$';
  for (const [what, share] of Object.entries({ weights: 0.5, 'gradients and optimizer state': 2 })) {
    leave(share * weightBytes);
    await assert.rejects(run('cuda'), {
      message: new RegExp(`^The model's ${what} do not fit\\. The GPU .* ${advice}`),
    });
    assert.equal(leaked(), 0);
  }
});

test('evaluation advises no setting of a recipe', needsCuda, async (t) => {
  const { source, leave } = await crowded(t);
  const demand = { prompts: 1, completionsPerPrompt: 1, promptTokens: 8, completionTokens: 8 };
  const load = (settings) => loadFrozen(source, [demand], { device: 'cuda' }, settings);
  await assert.rejects(load({ memory: '1MB' }), {
    message: /is 1(\.0)? MB\. Use a smaller model, or shorter prompts and completions, or --device cpu\.$/,
  });
  leave(0);
  await assert.rejects(load(), { message: /weights do not fit\..* or use a smaller model, or --device cpu\.$/ });
});
