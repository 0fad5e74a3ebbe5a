// Times the generation of several completions to one shared prompt.
import { openDevice } from '../dist/device/open.js';
import { LocalModel } from '../dist/policy/local-model.js';
import { range } from '../dist/util/collections.js';
import { openModel } from './workloads.js';

const { counts, promptTokens, completionTokens } = JSON.parse(process.argv[2]);
const limits = {
  microBatch: 1024,
  largestMicroBatch: 1024,
  recompute: false,
  cacheTokens: 100_000,
  replies: Math.max(...counts),
};
const model = await LocalModel.load(await openModel(), await openDevice({}, 'mixed'), limits);
const context = range(promptTokens).map((at) => 1000 + at);

async function time(count, maxTokens) {
  const started = performance.now();
  await model.generate(
    range(count).map((seed) => ({ context, maxTokens, seed })),
    { temperature: 1, topK: 0, topP: 1, ignoreStop: true },
  );
  return (performance.now() - started) / 1000;
}

await time(8, 4);
const seconds = [];
for (const count of counts) seconds.push(await time(count, completionTokens));
console.log(JSON.stringify(seconds));
