// Small models and batches for the engine's tests.
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { openModelSource } from '../../dist/checkpoint/source.js';
import { range } from '../../dist/util/collections.js';
import { Random, uniformAt } from '../../dist/util/random.js';
import { silentReporter } from '../../dist/util/reporter.js';
import { frozen } from './frozen.js';

export const quiet = frozen({ reporter: silentReporter });
export const LIMITS = frozen({
  microBatch: 1024,
  largestMicroBatch: 4096,
  recompute: false,
  cacheTokens: 100_000,
  replies: 64,
});
export const SMALL = frozen({
  layers: 2,
  width: 48,
  heads: 4,
  kv_heads: 2,
  mlp: 72,
  context: 128,
  rope_base: 1000,
  tied: false,
  init_std: 0.15,
});
export const ADAMW = frozen({ lr: 1e-3, beta1: 0.9, beta2: 0.999, epsilon: 1e-8, weightDecay: 0.1, clip: 1 });

export async function smallModel({
  shape = SMALL,
  precision = 'float32',
  device = new CpuDevice(precision),
  limits,
  options,
  stopIds,
} = {}) {
  const source = await openModelSource({ shape, chat: true }, 1, quiet);
  return LocalModel.load(
    stopIds ? { ...source, tokenizer: { ...source.tokenizer, stopIds } } : source,
    device,
    { ...LIMITS, ...limits },
    options,
  );
}

/** Groups behind one system prompt, with a repeated completion, a completion that extends another, and one that branches. */
export function sampleBatch() {
  const random = new Random('batch');
  const ids = (count) => range(count).map(() => random.integer(0, 255));
  const system = ids(5);
  const grouped = [17, 1, 30].flatMap((size) => {
    const context = [...system, ...ids(size)];
    return [1, 9, 20].map((length) => ({ context, tokens: ids(length) }));
  });
  const { context, tokens } = grouped[2];
  const relatives = [tokens, [...tokens, ...ids(4)], [...tokens.slice(0, 11), ...ids(6)]].map((own) => ({
    context,
    tokens: own,
  }));
  return [
    ...grouped,
    ...relatives,
    { context: [...context, ...tokens.slice(0, 3)], tokens: ids(2) },
    { context: ids(1), tokens: ids(3) },
  ];
}

/** Fixed pseudo-random weights of a token's log-probability and of its entropy. */
export const coefficients = (sequence, token) => [
  uniformAt(sequence, token) - 0.6,
  (uniformAt(token, sequence, 1) - 0.5) / 4,
];

/** A loss that is linear in every output. `numbering` gives each sequence its number in the whole batch. */
export function linearObjective(numbering = (sequence) => sequence) {
  return ({ sequence, token }, outputs, gradients) =>
    sequence.reduce((loss, own, at) => {
      const [a, b] = coefficients(numbering(own), token[at]);
      gradients.logProbs[at] += a;
      gradients.entropies[at] += b;
      return loss + a * outputs.logProbs[at] + b * outputs.entropies[at];
    }, 0);
}

/** Copies, since a device may hand out its own memory. */
export async function listTensors(model, slot) {
  const tensors = [];
  for await (const tensor of model.tensors(slot)) tensors.push({ ...tensor, values: tensor.values.slice() });
  return tensors;
}

export const tensorsOf = async (model, slot) =>
  new Map((await listTensors(model, slot)).map(({ name, values }) => [name, values]));

export async function gradientsOf(model, batch, temperature = 0.8) {
  await model.accumulateGradients(batch, linearObjective(), { temperature });
  return tensorsOf(model, 'gradient');
}
