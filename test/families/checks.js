// What must hold for every family on every batch-invariant device. To run one file of cases/ on both devices:
//   RLR_FAMILY=qwen3 node --test test/families/cases{,.long,.cuda}.test.js
import assert from 'node:assert/strict';
import { openModelSource } from '../../dist/checkpoint/source.js';
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { range } from '../../dist/util/collections.js';
import { TEMPERATURE } from '../support/family-cases.js';
import { gradientsOf, LIMITS, linearObjective, quiet, sampleBatch, tensorsOf } from '../support/models.js';
import { assertClose } from '../support/numbers.js';

const batch = sampleBatch();
const READOUT = { temperature: TEMPERATURE };
/** The largest error of a log-probability, and of a tensor's gradient relative to its length. */
const TOLERANCES = { float32: { logProb: 1e-4, gradient: 1e-4 }, mixed: { logProb: 0.15, gradient: 0.1 } };

const open = (folder) => openModelSource({ source: folder, chat: true }, 1, quiet);
const flat = (outputs) => outputs.flatMap(({ logProbs, entropies }) => [...logProbs, ...entropies]);
const lengthOf = (values) => Math.sqrt(values.reduce((sum, value) => sum + value ** 2, 0));

export async function withModel(folder, device, exercise, limits) {
  const source = await open(folder);
  const model = await LocalModel.load(source, device, { ...LIMITS, ...limits }, { lora: source.adapter?.settings });
  await exercise(model).finally(() => model.dispose());
}

/** Returns the worst error. A gradient that is nearly 0, such as that of the keys' bias, is measured by the largest. */
function assertGradients(found, wanted, tolerance) {
  const floor = Math.max(...[...wanted.values()].map(lengthOf)) / 100;
  const errors = [...wanted].map(([name, values]) => {
    const error = lengthOf(found.get(name).map((value, at) => value - values[at])) / Math.max(floor, lengthOf(values));
    assert.ok(error <= tolerance, `the gradient of ${name} is off by ${error}`);
    return error;
  });
  return Math.max(...errors);
}

/** Rounding can tip a router over to another expert. So these sequences take the routes that they have in float32. */
async function routedExactly(folder) {
  const requests = batch.map(({ context, tokens }) => ({
    context: [...context, ...tokens.slice(0, -1)],
    maxTokens: 1,
    seed: 0,
  }));
  let replies;
  await withModel(folder, new CpuDevice('float32'), async (exact) => {
    replies = await exact.generate(requests, { ...READOUT, topK: 0, topP: 1, traced: true });
  });
  return batch.map((sequence, at) => ({ ...sequence, follows: replies[at].trace }));
}

/** `saved` is the model or the adapter of `savedByPeer`. */
export async function assertAgreesWithPeer(t, model, saved, precision) {
  const [allowed, wanted] = [TOLERANCES[precision], saved.logProbs.flat()];
  const routes = precision === 'mixed' && model.transformer.blueprint.blocks.some(({ choices }) => choices);
  const sequences = routes ? await routedExactly(saved.folder) : batch;
  const logProbs = (await model.score(sequences, READOUT)).flatMap((outputs) => [...outputs.logProbs]);
  assertClose(logProbs, wanted, allowed.logProb, 'log-probabilities');

  const [found, theirs] = [await gradientsOf(model, sequences, TEMPERATURE), await open(saved.gradients)];
  const [read, gradients] = [theirs.adapter?.read ?? (await theirs.openWeights()), new Map()];
  for await (const tensor of model.tensors('value')) {
    gradients.set(tensor.name, new Float32Array(tensor.values.length));
    read(tensor, gradients.get(tensor.name));
  }
  const gap = Math.max(...wanted.map((value, at) => Math.abs(value - logProbs[at])));
  const worst = assertGradients(found, gradients, allowed.gradient);
  t.diagnostic(`log-probabilities off by ${gap.toExponential(1)}, gradients by ${worst.toExponential(1)}`);
  model.zeroGradients();
}

/** Log-probabilities bit for bit, and gradients but for the order of their sums. In float32. */
export async function assertForestIsItsSequences(model) {
  const [scores, together] = [await model.score(batch, READOUT), await gradientsOf(model, batch, TEMPERATURE)];
  model.zeroGradients();
  for (const [index, sequence] of batch.entries()) {
    assert.deepEqual(flat(await model.score([sequence], READOUT)), flat([scores[index]]));
    await model.accumulateGradients(
      [sequence],
      linearObjective(() => index),
      READOUT,
    );
  }
  assertGradients(together, await tensorsOf(model, 'gradient'), TOLERANCES.float32.gradient);
  model.zeroGradients();
}

/** `logprob_gap` is 0: for groups, for later calls that find part of their contexts cached, and for episodes. */
export async function assertSamplerIsExact(model) {
  const sampling = { ...READOUT, topK: 0, topP: 1, ignoreStop: true };
  const check = async (requests, dialogue) => {
    const replies = await model.generate(requests, { ...sampling, dialogue });
    const sequences = replies.map(({ tokens }, at) => ({ context: requests[at].context, tokens }));
    const scores = await model.score(sequences, READOUT);
    // Tokens that a dialogue gave were not sampled, and have 0.
    const expected = scores.map(({ logProbs }, at) =>
      [...logProbs].map((own, token) => replies[at].logProbs[token] && own),
    );
    assert.deepEqual(
      replies.map(({ logProbs }) => logProbs),
      expected,
    );
    return sequences;
  };
  const first = await check(
    range(4).map((seed) => ({ context: batch[2 + (seed >> 1)].context, maxTokens: 5 + 5 * seed, seed })),
  );
  await check(
    first.map(({ context, tokens }, seed) => ({ context: [...context, ...tokens.slice(0, 4)], maxTokens: 3, seed })),
  );
  const respond = async (_, { room }) => (room > 8 ? batch[3].context : null);
  await check(
    range(2).map((seed) => ({ context: batch[0].context, maxTokens: 16, seed })),
    { stops: [], turnTokens: 4, respond },
  );
}
