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
/** Mixed precision's RMS error in log-probabilities, as a multiple of that of transformers in bfloat16. */
const MOST_OF_PEERS_ROUNDING = 1.5;

const open = (folder) => openModelSource({ source: folder, chat: true }, 1, quiet);
const flat = (outputs) => outputs.flatMap(({ logProbs, entropies }) => [...logProbs, ...entropies]);
const lengthOf = (values) => Math.sqrt(values.reduce((sum, value) => sum + value ** 2, 0));
const distance = (values, others) => lengthOf(values.map((value, at) => value - others[at]));

export async function withModel(folder, device, exercise, limits) {
  const source = await open(folder);
  const model = await LocalModel.load(source, device, { ...LIMITS, ...limits }, { lora: source.adapter?.settings });
  await exercise(model).finally(() => model.dispose());
}

/** The worst tensor. A gradient that is nearly 0, such as that of the keys' bias, is measured by the largest. */
function worstGradient(found, wanted) {
  const floor = Math.max(...[...wanted.values()].map(lengthOf)) / 100;
  const errors = [...wanted].map(([name, values]) => ({
    name,
    error: distance(found.get(name), values) / Math.max(floor, lengthOf(values)),
  }));
  return errors.find(({ error }) => Number.isNaN(error)) ?? errors.sort((a, b) => b.error - a.error)[0];
}

function assertGradients(found, wanted, tolerance) {
  const { name, error } = worstGradient(found, wanted);
  assert.ok(error <= tolerance, `the gradient of ${name} is off by ${error}, over ${tolerance}`);
  return error;
}

async function gradientsIn(folder, model) {
  const [source, gradients] = [await open(folder), new Map()];
  const read = source.adapter?.read ?? (await source.openWeights());
  for await (const tensor of model.tensors('value')) {
    gradients.set(tensor.name, new Float32Array(tensor.values.length));
    read(tensor, gradients.get(tensor.name));
  }
  return gradients;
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
  const share = saved.bfloat16 && distance(logProbs, wanted) / distance(saved.bfloat16.logProbs.flat(), wanted);
  if (saved.bfloat16)
    assert.ok(share <= MOST_OF_PEERS_ROUNDING, `the RMS error is ${share} times that of transformers in bfloat16`);

  const [found, gradients] = [
    await gradientsOf(model, sequences, TEMPERATURE),
    await gradientsIn(saved.gradients, model),
  ];
  const theirs =
    precision === 'mixed' && saved.deep
      ? worstGradient(await gradientsIn(saved.bfloat16.gradients, model), gradients).error
      : 0;
  const worst = assertGradients(found, gradients, Math.max(allowed.gradient, theirs));
  const gap = Math.max(...wanted.map((value, at) => Math.abs(value - logProbs[at])));
  t.diagnostic(`log-probabilities off by ${gap.toExponential(1)}, gradients by ${worst.toExponential(1)}`);
  if (theirs) t.diagnostic(`of bfloat16's errors: ${share.toFixed(2)} (RMS) and ${(worst / theirs).toFixed(2)}`);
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
