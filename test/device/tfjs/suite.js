// The tests of the TensorFlow device, for any binding. The cpu device shares no arithmetic with it, and is itself
// checked against transformers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CpuDevice } from '../../../dist/device/cpu/cpu-device.js';
import { TfjsDevice } from '../../../dist/device/tfjs/tfjs-device.js';
import { LocalModel } from '../../../dist/policy/local-model.js';
import { openModelSource } from '../../../dist/checkpoint/source.js';
import { range } from '../../../dist/util/collections.js';
import { Random } from '../../../dist/util/random.js';
import { assertClose, relativeError } from '../../support/numbers.js';
import { transpose } from '../../../dist/nn/parameters.js';
import { adapterFolder, familyFolder, randomFolder } from '../../support/families.js';
import { FAMILY_CASES } from '../../support/family-cases.js';
import {
  ADAMW,
  gradientsOf,
  LIMITS,
  linearObjective,
  quiet,
  sampleBatch,
  SMALL,
  smallModel,
  tensorsOf,
} from '../../support/models.js';

const TINY = { ...SMALL, layers: 1, width: 8, heads: 2, kv_heads: 1, mlp: 8 };
const batch = sampleBatch();
const logProbsOf = (outputs) => outputs.flatMap(({ logProbs, entropies }) => [...logProbs, ...entropies]);

function assertSameTensors(found, wanted, tolerance) {
  assert.deepEqual([...found.keys()], [...wanted.keys()]);
  for (const [name, values] of wanted) {
    const error = relativeError(found.get(name), values);
    assert.ok(error < tolerance, `${name} is off by ${error}`);
  }
}

/** Calls `watch` with the name and inputs of each operation, and of each read. */
function spyOn(t, ops, watch) {
  const { execute, download } = ops;
  ops.execute = (name, inputs, ...rest) => (watch(name, inputs), execute.call(ops, name, inputs, ...rest));
  ops.download = (handle) => (watch('download', [handle]), download.call(ops, handle));
  t.after(() => delete ops.execute && delete ops.download);
}

const sizeOf = ({ shape }) => shape.reduce((a, b) => a * b, 1);

/** `open` gives the device; `needed` is the tests' options. */
export function deviceSuite(open, needed = {}) {
  /** Runs `exercise` on the cpu device and on this one, which must be left with no more tensors than before. */
  async function onBoth(exercise, limits) {
    const { ops, description } = await open();
    const before = ops.tensorCount;
    const own = await exercise(new TfjsDevice(ops, description, undefined, limits));
    assert.equal(ops.tensorCount, before, 'tensors left behind');
    return [own, await exercise(new CpuDevice('float32'))];
  }

  const MODELS = {
    llama3: () => familyFolder('llama3'),
    'qwen2, with a padded vocabulary': () => familyFolder('qwen2', { vocab_size: 264 }),
    qwen3: () => familyFolder('qwen3'),
    gpt2: () => familyFolder('gpt2'),
    ...Object.fromEntries(
      ['gemma3', 'olmo2', 'ministral3'].map((name) => [name, () => randomFolder(FAMILY_CASES[name].config)]),
    ),
    'LoRA on llama with biases': () => adapterFolder('llama-biased'),
  };
  for (const [name, folder] of Object.entries(MODELS)) {
    test(`${name}: gradients and greedy replies are those of the cpu device`, needed, async () => {
      const source = await openModelSource({ source: folder(), chat: true }, 1, quiet);
      const [own, native] = await onBoth(async (device) => {
        const model = await LocalModel.load(source, device, LIMITS, { lora: source.adapter?.settings });
        const gradients = await gradientsOf(model, batch.slice(0, 5));
        const requests = batch.slice(2, 5).map(({ context }) => ({ context, maxTokens: 3, seed: 0 }));
        const replies = await model.generate(requests, { temperature: 0, topK: 0, topP: 1 });
        model.dispose();
        return { gradients, replies };
      });
      assertSameTensors(own.gradients, native.gradients, 2e-5);
      assert.deepEqual(...[own, native].map(({ replies }) => replies.map(({ tokens }) => tokens)));
      assertClose(logProbsOf(own.replies), logProbsOf(native.replies), 1e-4);
    });
  }

  const CUTS = {
    'one padded batch': { elements: 2 ** 25, overhead: Infinity },
    'many batches, split segments and masks made as needed': { elements: 600, overhead: 0 },
  };
  for (const [name, limits] of Object.entries(CUTS)) {
    test(`attention in ${name} is that of the cpu device, as replies come and go`, needed, async () => {
      const requests = batch.map(({ context }, seed) => ({
        context,
        maxTokens: seed === 2 ? 18 : 1 + (seed % 4),
        seed,
      }));
      const [own, native] = await onBoth(async (device) => {
        const model = await smallModel({
          shape: { ...TINY, layers: 2, heads: 4, kv_heads: 2, width: 16 },
          device,
          limits: { replies: 5 },
        });
        const gradients = await gradientsOf(model, batch);
        const replies = await model.generate(requests, { temperature: 0.9, topK: 0, topP: 1, ignoreStop: true });
        // An observation is several new tokens on a branch that is already in the cache.
        const respond = async (_, { room }) => (room > 20 ? requests[3].context.slice(0, 17) : null);
        const dialogue = { stops: [], turnTokens: 2, respond };
        const episodes = requests.slice(0, 2).map((request) => ({ ...request, maxTokens: 24 }));
        replies.push(...(await model.generate(episodes, { temperature: 0.9, topK: 0, topP: 1, dialogue })));
        assert.ok(replies.at(-1).given > 1);
        model.dispose();
        return { gradients, replies };
      }, limits);
      assertSameTensors(own.gradients, native.gradients, 2e-5);
      assert.deepEqual(...[own, native].map(({ replies }) => replies.map(({ tokens }) => tokens)));
      assertClose(logProbsOf(own.replies), logProbsOf(native.replies), 1e-4);
    });
  }

  test('AdamW, clipping, blending, scalar heads and alternatives are those of the cpu device', needed, async () => {
    const readout = { temperature: 1, alternatives: 2, hidden: true };
    const objective = (slice, outputs, gradients) => {
      for (const key of ['alternativeLogProbs', 'hidden', 'values'])
        gradients[key].forEach((_, at) => (gradients[key][at] = Math.sin(at)));
      return linearObjective()(slice, outputs, gradients);
    };
    const source = await openModelSource({ shape: TINY, chat: true }, 1, quiet);
    const [own, native] = await onBoth(async (device) => {
      const [model, start] = await Promise.all(
        [0, 1].map(() => LocalModel.load(source, device, { ...LIMITS, microBatch: 30 }, { values: 2 })),
      );
      const norms = [];
      // An epsilon as large as the gradients tells PyTorch's place for it from TensorFlow's.
      const optimizer = { ...ADAMW, lr: 0.02, epsilon: 1e-2 };
      for (let step = 0; step < 3; step++)
        norms.push((await model.update(batch.slice(0, 5), objective, { ...readout, optimizer })).gradNorm);
      await model.blend(start, 0.25);
      const slots = await Promise.all(['value', 'firstMoment', 'secondMoment'].map((slot) => tensorsOf(model, slot)));
      const [scores] = await model.score(batch.slice(1, 2), readout);
      for (const held of [model, start]) held.dispose();
      return { norms, slots, scores };
    });
    assert.ok(relativeError(own.norms, native.norms) < 1e-5);
    own.slots.forEach((tensors, at) => assertSameTensors(tensors, native.slots[at], 5e-5));
    assert.deepEqual(own.scores.alternativeIds, native.scores.alternativeIds);
    for (const key of ['alternativeLogProbs', 'hidden', 'values'])
      assertClose(own.scores[key], native.scores[key], 1e-4, key);
  });

  test("the same uniforms draw the cpu device's ids, with any truncation", needed, async () => {
    const [rows, columns, vocabulary] = [24, 710, 700];
    const random = new Random('logits');
    // Padding would win if it counted, and the first and last ids have no weight at all.
    const logits = new Float32Array(rows * columns).map((_, at) =>
      at % columns >= vocabulary ? 50 : [0, vocabulary - 1].includes(at % columns) ? -1e4 : 6 * random.uniform(),
    );
    const identity = new Float32Array(rows * rows).map((_, at) => Number(at % (rows + 1) === 0));
    const uniforms = new Float64Array(rows).map((_, row) => [0, 1 - 2 ** -53][row] ?? random.uniform());
    for (const [topK, topP, minP] of [
      [0, 1],
      [1, 1],
      [0, 1, 0.02],
      [0, 1, 1],
      [0, 0.9, 0.3],
      [300, 0.95, 0.1],
      [3, 1, 1e-7],
      [40, 1],
      [0, 0.9],
      [300, 0.5],
      [5000, 1e-9],
    ]) {
      const [own, native] = await onBoth(async (device) => {
        // The head's weight holds the logits, and each input picks its own.
        const x = device.upload(rows, rows, identity);
        const weight = device.createParameter(columns, rows, 'projection');
        device.write(weight, 'value', (values) => transpose(logits, rows, columns, values));
        const head = device.head(x, weight, { temperature: 0.7, vocabulary });
        const drawn = await head.sample({ topK, topP, minP, uniforms });
        device.release(head, x, weight);
        return drawn;
      });
      assert.deepEqual(own.ids, native.ids, `top-k ${topK}, top-p ${topP}, min-p ${minP}`);
      assertClose(logProbsOf([own]), logProbsOf([native]), 2e-5);
    }
  });

  test('weights that are not numbers are reported, and never applied', needed, async () => {
    const model = await smallModel({ shape: TINY, device: await open() });
    model.assembly.base.weights.load('value', (_, into) => into.fill(NaN));
    for (const [topK, topP] of [
      [0, 1],
      [1, 1],
      [5, 0.5],
    ]) {
      const generating = model.generate([{ context: [1, 2], maxTokens: 2, seed: 1 }], { temperature: 1, topK, topP });
      await assert.rejects(generating, /output is not finite/);
    }
    const { applied } = await model.update(batch.slice(0, 1), linearObjective(), { temperature: 1, optimizer: ADAMW });
    assert.equal(applied, false);
    model.dispose();
  });

  test(
    'a generation step reads three numbers a completion, in as many operations for 12 completions as for 2',
    needed,
    async (t) => {
      const device = await open();
      const model = await smallModel({ shape: TINY, device });
      let seen;
      spyOn(t, device.ops, (name, [input]) =>
        name === 'download' ? seen.reads.push(sizeOf(input)) : seen.operations++,
      );
      const costOf = async (replies) => {
        seen = { operations: 0, reads: [] };
        const requests = range(replies).map((seed) => ({
          context: range(9).map((at) => at + (seed % 2)),
          maxTokens: 3,
          seed,
        }));
        await model.generate(requests, { temperature: 1, topK: 0, topP: 1, ignoreStop: true });
        return seen;
      };
      await costOf(1);
      const [few, many] = [await costOf(2), await costOf(12)];
      assert.deepEqual(many.reads, [36, 36, 36]);
      assert.equal(many.operations, few.operations);
      model.dispose();
    },
  );

  test('the number of tensors stays flat over 200 steps', needed, async () => {
    const device = await open();
    const model = await smallModel({ shape: TINY, device });
    const counts = new Set();
    for (let step = 0; step < 200; step++) {
      const context = range(1 + (step % 5));
      const [{ tokens }] = await model.generate([{ context, maxTokens: 1, seed: step }], {
        temperature: 1,
        topK: 0,
        topP: 1,
      });
      const optimizer = { ...ADAMW, lr: 1e-3 / (1 + step) };
      await model.update([{ context, tokens }], linearObjective(), { temperature: 1, optimizer });
      counts.add(device.ops.tensorCount);
    }
    assert.equal(counts.size, 1);
    model.dispose();
  });
}
