// A brief measurement of a device's speed on a model. It runs a slice: a few layers, and as large a share of the
// vocabulary, with made-up weights. So it reads no weights, and takes little time and memory.
import { hashing } from '../../checkpoint/identity.js';
import type { ModelSource } from '../../checkpoint/source.js';
import type { TransformerConfig } from '../../families/config.js';
import { blueprintOf, countParameters } from '../../families/catalog.js';
import { byteTokenizer } from '../../model/byte-tokenizer.js';
import type { Continuation, Objective } from '../../model/types.js';
import { countActiveWeights } from '../../nn/parameters.js';
import type { TensorReader } from '../../nn/parameters.js';
import { LocalModel } from '../../policy/local-model.js';
import type { Demand } from '../../policy/memory.js';
import { range } from '../../util/collections.js';
import type { StagePlan } from '../stage-plan.js';

const SLICE_WEIGHTS = { cpu: 8e6, gpu: 400e6 };
/** A batch grows until a pass takes this long. */
const LONG_ENOUGH = 0.04;
/** Weights times tokens. Smaller passes are mostly overhead. */
const LEAST_WORK = 5e8;
const DECODED = 6;
const STILL = { lr: 0, beta1: 0.9, beta2: 0.999, epsilon: 1e-8, weightDecay: 0, clip: 1 };

/** In seconds, for the whole model. */
export interface Speed {
  /** For each token, forward, and forward and backward. */
  forward: number;
  training: number;
  /** For each step of the optimizer. */
  update: number;
  /** For a token of each of `batch` completions. */
  decoding(batch: number): number;
}

export const activeWeightsOf = (config: TransformerConfig): number =>
  countActiveWeights(blueprintOf(config).parameters);

function sliceOf({ source, device }: StagePlan): { slice: ModelSource; scale: number } {
  const whole = source.config;
  const fits = SLICE_WEIGHTS[device.memory.gpu ? 'gpu' : 'cpu'] / countParameters(whole);
  let layers = Math.max(1, Math.min(whole.layers, Math.floor(fits * whole.layers)));
  // Recurrent layers alone would have no KV cache, and miss the cost of a long context.
  while (layers < whole.layers && blueprintOf({ ...whole, layers }).attentions.length === 0) layers++;
  const vocabulary = Math.max(byteTokenizer.size, Math.round((whole.vocabulary * layers) / whole.layers));
  const config = { ...whole, layers, vocabulary, windows: whole.windows?.slice(0, layers), padId: undefined };
  // So small that a token's embedding outweighs what the layers add to it, and tokens spread over any experts.
  const fill: TensorReader = ({ shape }, into) => {
    for (let at = 0; at < into.length; at++) into[at] = shape.length === 1 ? 1 : ((at % 251) - 125) * 1e-6;
  };
  const slice: ModelSource = {
    config,
    tokenizer: { ...byteTokenizer, size: vocabulary },
    files: {},
    fingerprint: () => Promise.resolve(''),
    openWeights: (onHash) => Promise.resolve(hashing(config, fill, onHash)),
  };
  return { slice, scale: whole.layers / layers };
}

/** The first try also allocates and chooses kernels, and any may be disturbed. */
async function bestOfThree(work: () => Promise<unknown>): Promise<number> {
  let best = Infinity;
  for (let tries = 0; tries < 3; tries++) {
    const started = performance.now();
    await work();
    best = Math.min(best, (performance.now() - started) / 1000);
  }
  return best;
}

/** Different for each `seed`, so that nothing is computed once for several. */
const idsOf = (count: number, seed: number): number[] =>
  range(Math.max(1, Math.round(count))).map((at) => (at === 0 ? seed : at * 7 + (seed >> 8)) % 256);

/** About `tokens` in all, as like the step's sequences as that allows. */
function batchOf({ promptTokens, completionTokens, completionsPerPrompt }: Demand, tokens: number): Continuation[] {
  const length = promptTokens + completionTokens;
  const own = Math.min(length, tokens);
  const contextShare = promptTokens / (promptTokens + completionsPerPrompt * completionTokens);
  return range(Math.round(tokens / own)).map((seed) => ({
    context: idsOf(own * contextShare, seed),
    tokens: idsOf(own * (1 - contextShare) - 1, seed),
  }));
}

const objective: Objective = (_slice, _outputs, { logProbs }) => {
  logProbs.fill(-1e-3);
  return 0;
};

async function decodingSeconds(model: LocalModel, batch: number, contextTokens: number): Promise<number> {
  const context = idsOf(Math.min(contextTokens, model.contextLength - DECODED), 0);
  const times: number[] = [];
  await model.generate(
    range(batch).map((seed) => ({ context, maxTokens: DECODED, seed })),
    {
      temperature: 1,
      topK: 0,
      topP: 1,
      ignoreStop: true,
      onTokens: (_, request) => void (request === 0 && times.push(performance.now())),
    },
  );
  const gaps = times.slice(1).map((time, at) => (time - times[at]!) / 1000);
  return gaps.sort((a, b) => a - b)[gaps.length >> 1] ?? 0;
}

/** `batch` is the most completions that are generated at once, and may be 0. */
export async function measureSpeed(plan: StagePlan, step: Demand, batch: number, signal?: AbortSignal): Promise<Speed> {
  const { slice, scale } = sliceOf(plan);
  const { limits } = plan.memory;
  const model = await LocalModel.load(slice, plan.device, limits, { lora: plan.lora, signal });
  try {
    const updateOn = (sequences: Continuation[]): Promise<number> =>
      bestOfThree(() => model.update(sequences, objective, { temperature: 1, optimizer: STILL }));
    const update = await updateOn([{ context: [0], tokens: [1] }]);
    const inStep = step.prompts * (step.promptTokens + step.completionsPerPrompt * step.completionTokens);
    const most = Math.max(2, Math.min(limits.microBatch, inStep));
    // Each weight must serve many tokens, or the time is that of reading it. An expert's serve only some.
    const least = Math.max(16 * countParameters(slice.config), LEAST_WORK / 4) / activeWeightsOf(slice.config);
    let [tokens, seconds] = [least, 0];
    let sequences: Continuation[];
    do {
      tokens = Math.min(most, 4 * tokens);
      sequences = batchOf(step, tokens);
      seconds = await updateOn(sequences);
    } while (tokens < most && seconds - update < LONG_ENOUGH);
    const midway = Math.min(step.promptTokens + step.completionTokens / 2, 2 * tokens);
    const [alone, together] =
      batch > 0 ? [await decodingSeconds(model, 1, midway), await decodingSeconds(model, batch, midway)] : [0, 0];
    const perToken = scale / (sequences.length * (sequences[0]!.context.length + sequences[0]!.tokens.length));
    const training = perToken * Math.max(seconds - update, seconds / 4);
    // A backward pass costs a forward one for the activations' gradients, and one for the weights' unless they are frozen.
    const passes = (plan.lora ? 2 : 3) + Number(limits.recompute);
    return {
      forward: training / passes,
      training,
      update: scale * update,
      decoding: (count) => scale * (alone + (Math.max(0, together - alone) * (count - 1)) / Math.max(1, batch - 1)),
    };
  } finally {
    model.dispose();
  }
}
