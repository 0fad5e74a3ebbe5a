// Devices that allocate as real ones do and compute nothing, so that a step of any size can be weighed in a moment.
import { CpuDevice } from '../../dist/device/cpu/cpu-device.js';
import { generalKernels } from '../../dist/device/cuda/compile.js';
import { CudaDevice } from '../../dist/device/cuda/cuda-device.js';
import { Gpu } from '../../dist/device/cuda/gpu.js';
import { Kernels } from '../../dist/device/cuda/kernels.js';
import { DRIVER_BYTES } from '../../dist/device/cuda/memory.js';
import { blueprintOf, parseConfig } from '../../dist/families/catalog.js';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { resolveLora } from '../../dist/nn/lora.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { planMemory } from '../../dist/policy/memory.js';
import { range } from '../../dist/util/collections.js';
import { frozen } from '../support/frozen.js';
import { ADAMW } from '../support/models.js';

const nothing = () => {};
const SIZES = /Floats$|Words$|Bytes$/;

/** `peak` gives the bytes of its arena that have ever been handed out, which are those that would be resident. */
export function hollowCpu() {
  const device = new CpuDevice('mixed');
  const hollow = (kernels) => {
    const names = Object.getOwnPropertyNames(kernels).filter((name) => !SIZES.test(name));
    const stand = (value) => (typeof value === 'function' ? () => 0 : value.pack ? hollow(value) : value);
    return { ...kernels, ...Object.fromEntries(names.map((name) => [name, stand(kernels[name])])) };
  };
  const [{ arena }, reached] = [device, new Map()];
  const take = arena.take.bind(arena);
  arena.take = (floats) => {
    const view = take(floats);
    reached.set(view.buffer, Math.max(reached.get(view.buffer) ?? 0, view.byteOffset + view.byteLength));
    return Object.assign(view, { fill: () => view });
  };
  Object.assign(device, { kernels: hollow(device.kernels), write: nothing, writeRows: nothing });
  return { device, peak: () => [...reached.values()].reduce((a, b) => a + b) };
}

/** It needs no GPU. `peak` gives the most bytes that were allocated at once, and the planner's figure for the driver. */
export function hollowCuda() {
  let [address, most] = [1, 0];
  const own = { memoryBytes: () => Infinity, allocate: (bytes) => (address += bytes) };
  const gpu = new Gpu(new Proxy(own, { get: (_, name) => own[name] ?? (() => 1) }));
  const allocate = gpu.allocateLasting.bind(gpu);
  gpu.allocateLasting = (bytes) => ((most = Math.max(most, gpu.inUse + bytes)), allocate(bytes));
  const load = (set) => new Kernels(gpu, set, '', false);
  const device = new CudaDevice(
    { gpu, facts: { totalBytes: 12e9 }, load },
    load(generalKernels('bfloat16')),
    'bfloat16',
  );
  return { device: Object.assign(device, { write: nothing, writeRows: nothing }), peak: () => most + DRIVER_BYTES };
}

/** Plans and takes two steps of GRPO in which every completion runs to its limit. */
export async function weigh({ device, peak }, json, demand, { lora: spec, ...options }) {
  const config = parseConfig(json, '', 'config.json');
  const lora = spec && resolveLora(spec, blueprintOf(config));
  const work = { training: demand, generations: [demand], frozenCopies: 0, lora };
  const plan = planMemory(config, work, { ...options, memory: device.memory });
  const tokenizer = { ...byteTokenizer, size: config.vocabulary };
  const source = { config, tokenizer, files: {}, openWeights: async () => nothing };
  const model = await LocalModel.load(source, device, plan.limits, { lora });
  const requests = range(demand.prompts * demand.completionsPerPrompt).map((seed) => ({
    context: Array(demand.promptTokens).fill(Math.floor(seed / demand.completionsPerPrompt)),
    maxTokens: demand.completionTokens,
    seed,
  }));
  for (const step of [1, 2]) {
    // The second generates beside the optimizer's state, and its cache is as large however soon it ends.
    const stop = new AbortController();
    const sampling = { temperature: 1, topK: 0, topP: 0.95, ignoreStop: true, signal: stop.signal };
    const onTokens = ({ length }) => length > 40 && stop.abort();
    await model.generate(requests, { ...sampling, onTokens }).catch((error) => {
      if (!stop.signal.aborted) throw error;
    });
    const sequences = requests.map(({ context, maxTokens, seed }) => ({
      context,
      tokens: Array(maxTokens).fill(seed),
    }));
    if (step === 1) await model.update(sequences, () => 0, { temperature: 1, optimizer: ADAMW });
  }
  model.dispose();
  return { planned: plan.expectedPeak, peak: peak() };
}

const qwen3 = (width, mlp, tied) => ({
  model_type: 'qwen3',
  architectures: ['Qwen3ForCausalLM'],
  num_hidden_layers: 36,
  hidden_size: width,
  intermediate_size: mlp,
  num_attention_heads: 32,
  num_key_value_heads: 8,
  head_dim: 128,
  vocab_size: 151_936,
  max_position_embeddings: 40_960,
  tie_word_embeddings: tied,
});

export const QWEN3 = frozen({
  '4b': qwen3(2560, 9728, true),
  '8b': qwen3(4096, 12_288, false),
  tiny: {
    ...qwen3(64, 192, true),
    num_hidden_layers: 2,
    num_attention_heads: 2,
    num_key_value_heads: 1,
    head_dim: 32,
    vocab_size: 512,
  },
});
