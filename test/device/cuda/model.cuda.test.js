// Whole models on the cuda device, beside the cpu device, which is itself checked against transformers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openModelSource } from '../../../dist/checkpoint/source.js';
import { CpuDevice } from '../../../dist/device/cpu/cpu-device.js';
import { checkAttention, checkGeneral } from '../../../dist/device/cuda/check.js';
import { LocalModel } from '../../../dist/policy/local-model.js';
import { range } from '../../../dist/util/collections.js';
import { adapterFolder, familyFolder } from '../../support/families.js';
import {
  ADAMW,
  gradientsOf,
  LIMITS,
  linearObjective,
  quiet,
  sampleBatch,
  SMALL,
  smallModel,
} from '../../support/models.js';
import { assertRounded, needsCuda, onCuda, PRECISIONS } from './support.js';

const batch = sampleBatch();
const SAMPLING = { temperature: 0.7, topK: 0, topP: 1 };
const TABLES = 1e5;
// A gradient passes through about 25 products, each with two rounded operands, and as many other rounded results.
const ROUNDINGS = 100;

const flat = (outputs) => outputs.flatMap(({ logProbs, entropies }) => [...logProbs, ...entropies]);

async function assertExactSampler(model, requests, options) {
  const replies = await model.generate(requests, options);
  const sequences = replies.map(({ tokens }, index) => ({ context: requests[index].context, tokens }));
  assert.deepEqual(flat(await model.score(sequences, options)), flat(replies));
  return replies;
}

const MODELS = {
  llama3: () => familyFolder('llama3'),
  'qwen2, with a window and a padded vocabulary': () =>
    familyFolder('qwen2', { vocab_size: 264, use_sliding_window: true, sliding_window: 9, max_window_layers: 1 }),
  qwen3: () => familyFolder('qwen3'),
  gpt2: () => familyFolder('gpt2'),
  'LoRA on llama with biases': () => adapterFolder('llama-biased'),
};
for (const [name, folder] of Object.entries(MODELS)) {
  for (const precision of PRECISIONS) {
    test(`${precision}, ${name}: the cpu device's gradients, and a sampler that is exact`, needsCuda, async () => {
      const source = await openModelSource({ source: folder(), chat: true }, 1, quiet);
      const load = (device) => LocalModel.load(source, device, LIMITS, { lora: source.adapter?.settings });
      const wanted = await gradientsOf(await load(new CpuDevice('float32')), batch);
      const exercise = async (device) => {
        const model = await load(device);
        const found = await gradientsOf(model, batch);
        assert.deepEqual([...found.keys()], [...wanted.keys()]);
        for (const [tensor, values] of wanted) assertRounded(device, found.get(tensor), values, ROUNDINGS, tensor);
        const requests = batch.slice(2, 5).map(({ context }, seed) => ({ context, maxTokens: 3 + seed, seed }));
        await assertExactSampler(model, requests, SAMPLING);
        model.dispose();
      };
      await onCuda(precision, exercise, TABLES);
    });
  }
}

const withModel = (settings, exercise) =>
  onCuda(
    settings.precision ?? 'mixed',
    async (device) => {
      const model = await smallModel({ ...settings, device });
      const result = await exercise(model, device);
      model.dispose();
      return result;
    },
    TABLES,
  );

test(
  'a completion depends on its own seed alone, through graphs, refills and several blocks of keys',
  needsCuda,
  async (t) => {
    const shape = { ...SMALL, layers: 1, context: 256 };
    const requests = range(19).map((seed) => ({
      context: batch[seed % batch.length].context,
      maxTokens: seed === 6 ? 110 : 1 + ((7 * seed) % 23),
      seed,
    }));
    for (const sampling of [SAMPLING, { temperature: 1.3, topK: 20, topP: 0.9 }]) {
      const roomy = await withModel({ shape }, async (model, device) => {
        const replays = t.mock.method(device.runtime.gpu.addon, 'launchGraph');
        const replies = await assertExactSampler(model, requests, { ...sampling, ignoreStop: true });
        assert.ok(replays.mock.callCount() > 100);
        replays.mock.restore();
        return replies;
      });
      const limits = { replies: 4, microBatch: 8, cacheTokens: 220 };
      assert.deepEqual(
        await withModel({ shape, limits }, (model) => model.generate(requests, { ...sampling, ignoreStop: true })),
        roomy,
      );
    }
  },
);

test("in float32, the same seeds give the cpu device's completions, stops and episodes", needsCuda, async () => {
  const respond = async (_, { room }) => (room > 20 ? batch[3].context : null);
  const play = async (model) => {
    const requests = batch.slice(0, 5).map(({ context }, seed) => ({ context, maxTokens: 40, seed }));
    const plain = await model.generate(requests, SAMPLING);
    const episodes = await model.generate(requests, { ...SAMPLING, dialogue: { stops: [], turnTokens: 5, respond } });
    return [...plain, ...episodes].map(({ tokens, finish, given }) => ({ tokens, finish, given }));
  };
  const settings = { precision: 'float32', shape: { ...SMALL, layers: 1 }, stopIds: range(30) };
  const wanted = await play(await smallModel(settings));
  assert.ok(wanted.some(({ given }) => given > 1) && wanted.some(({ finish }) => finish === 'stop'));
  assert.deepEqual(await withModel(settings, play), wanted);
});

test(
  'updates repeat bit for bit, with recomputation or without, and a frozen copy scores alike',
  needsCuda,
  async () => {
    const train = (limits) =>
      withModel({ limits }, async (model) => {
        const before = flat(await model.score(batch, SAMPLING));
        for (let step = 0; step < 2; step++)
          await model.update(batch, linearObjective(), { temperature: 1, optimizer: ADAMW });
        assert.notDeepEqual(flat(await model.score(batch, SAMPLING)), before);
        return { before, hash: await model.weightsSha256() };
      });
    const plain = await train({});
    assert.deepEqual(await train({ recompute: true }), plain);
    assert.deepEqual(
      flat(await withModel({ options: { fixed: true } }, (model) => model.score(batch, SAMPLING))),
      plain.before,
    );
  },
);

test("scalar heads, hidden states and alternatives are the cpu device's", needsCuda, async () => {
  const readout = { temperature: 1, alternatives: 2, hidden: true };
  const objective = (slice, outputs, gradients) => {
    for (const key of ['alternativeLogProbs', 'hidden', 'values'])
      gradients[key].forEach((_, at) => (gradients[key][at] = Math.sin(at)));
    return linearObjective()(slice, outputs, gradients);
  };
  const exercise = async (model) => {
    const { gradNorm } = await model.update(batch.slice(0, 5), objective, {
      ...readout,
      optimizer: { ...ADAMW, epsilon: 0.01 },
    });
    const [[scores], [lens]] = [
      await model.score(batch.slice(1, 2), readout),
      await model.layerLogits(batch.slice(1, 2)),
    ];
    return { ...scores, lens, gradNorm: [gradNorm] };
  };
  const settings = { precision: 'float32', options: { values: 3 } };
  const wanted = await exercise(await smallModel(settings));
  await withModel(settings, async (model, device) => {
    const found = await exercise(model);
    for (const key of Object.keys(wanted)) assertRounded(device, found[key], wanted[key], ROUNDINGS, key);
  });
});

test('weights that are not numbers are reported, and never applied', needsCuda, () =>
  withModel({}, async (model) => {
    model.assembly.base.weights.load('value', (_, into) => into.fill(NaN));
    for (const [topK, topP] of [
      [0, 1],
      [1, 1],
      [5, 0.5],
    ]) {
      const generating = model.generate([{ context: [1, 2], maxTokens: 3, seed: 1 }], { temperature: 1, topK, topP });
      await assert.rejects(generating, /output is not finite/);
    }
    const { applied } = await model.update(batch.slice(0, 1), linearObjective(), {
      temperature: 1,
      alternatives: 2,
      optimizer: ADAMW,
    });
    assert.equal(applied, false);
  }),
);

test('kernels that differ from the processor are refused', needsCuda, (t) =>
  onCuda(
    'mixed',
    async (device) => {
      await device.prepare([{ headSize: 32 }]);
      t.mock.method(device, 'gelu', (x) => device.sliceColumns(x, 0, x.columns, 1));
      await assert.rejects(checkGeneral(device), /are refused: in a GELU, they differ/);
      const attention = device.attention.bind(device);
      t.mock.method(device, 'attention', (qkv, shape, ...rest) =>
        attention(qkv, { ...shape, window: undefined }, ...rest),
      );
      await assert.rejects(checkAttention(device, 32), /are refused: in attention, they differ/);
    },
    TABLES,
  ),
);
