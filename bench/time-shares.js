// Times, in CPU seconds of one thread, the share of a step that each of so many ranks would have, with the whole optimizer step.
import { openDevice } from '../dist/device/open.js';
import { blueprintOf } from '../dist/families/catalog.js';
import { LocalModel } from '../dist/policy/local-model.js';
import { resolveLora } from '../dist/nn/lora.js';
import { planMemory } from '../dist/policy/memory.js';
import { divide } from '../dist/mpi/shares.js';
import { range } from '../dist/util/collections.js';
import { Random } from '../dist/util/random.js';
import { openModel } from './workloads.js';

const { workload, rankCounts, lora: spec } = JSON.parse(process.argv[2]);
const { prompts, promptTokens, group, completionTokens } = workload;
const source = await openModel();
const device = await openDevice({ device: 'cpu', threads: 1 }, 'mixed');
const lora = spec && resolveLora(spec, blueprintOf(source.config));
const demand = { prompts, promptTokens, completionsPerPrompt: group, completionTokens };
const work = { training: demand, generations: [demand], frozenCopies: 0, lora };
const { limits } = planMemory(source.config, work, { budget: 8e9, memory: device.memory });
const model = await LocalModel.load(source, device, limits, { lora });

const random = new Random('bench');
const requests = range(prompts)
  .map(() => range(promptTokens).map(() => random.integer(100, 8000)))
  .flatMap((context, prompt) =>
    range(group).map((at) => ({ context, maxTokens: completionTokens, seed: prompt * group + at })),
  );
const optimizer = { lr: 1e-6, beta1: 0.9, beta2: 0.999, epsilon: 1e-8, weightDecay: 0, clip: 1 };

async function timeShare(ranks) {
  const [own] = divide(
    requests.map(({ context }) => context),
    ranks,
    requests.map(({ maxTokens }) => maxTokens),
  );
  const share = own.map((index) => requests[index]);
  const started = process.cpuUsage();
  const completions = await model.generate(share, { temperature: 1, topK: 0, topP: 1, ignoreStop: true });
  const sequences = completions.map(({ tokens }, at) => ({ context: share[at].context, tokens }));
  await model.update(sequences, (_, __, { logProbs }) => (logProbs.fill(-1e-3), 0), { temperature: 1, optimizer });
  const { user, system } = process.cpuUsage(started);
  return (user + system) / 1e6;
}

// A warm-up, which touches the memory of a whole micro-batch.
await timeShare(prompts);
const seconds = [];
for (const ranks of rankCounts) seconds.push(await timeShare(ranks));
let gradientBytes = 0;
for await (const { values } of model.tensors('gradient')) gradientBytes += values.byteLength;
console.log(JSON.stringify({ seconds, gradientBytes }));
