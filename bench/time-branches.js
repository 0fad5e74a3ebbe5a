// CPU time, on one thread, of scoring forced answers against scoring their rollouts, and of a tree's two rounds of generation.
import { openDevice } from '../dist/device/open.js';
import { LocalModel } from '../dist/policy/local-model.js';
import { scoreAnswers } from '../dist/parts/shared/rewards/forced-answer.js';
import { firstTokens, sampleRollouts } from '../dist/parts/shared/generation/sample.js';
import { chunkEnds } from '../dist/parts/shared/steps/reasoning.js';
import { range } from '../dist/util/collections.js';
import { Random } from '../dist/util/random.js';
import { openModel } from './workloads.js';

const { probes, tree } = JSON.parse(process.argv[2]);
const limits = { microBatch: 1024, largestMicroBatch: 4096, recompute: false, cacheTokens: 100_000, replies: 64 };
const model = await LocalModel.load(await openModel(), await openDevice({ threads: 1 }, 'mixed'), limits);
const random = new Random('branches');
const randomIds = (count) => range(count).map(() => random.integer(1000, 40_000));

async function cpuSeconds(work) {
  const started = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(started);
  return (user + system) / 1e6;
}

async function timeProbes({ promptTokens, group, completionTokens, count, cueTokens, answerTokens, turns }) {
  const [context, cue, answer] = [promptTokens, cueTokens, answerTokens].map(randomIds);
  const rollouts = range(group).map(() => ({ context, tokens: randomIds(completionTokens) }));
  const probed = rollouts.map((rollout) => ({
    rollout,
    answers: chunkEnds(completionTokens, count).map((kept) => ({ kept, cue, answer })),
  }));
  const timed = [];
  await model.score(rollouts.slice(0, 1), { temperature: 1 });
  for (let turn = 0; turn < turns; turn++) {
    const plain = await cpuSeconds(() => model.score(rollouts, { temperature: 1 }));
    timed.push({ plain, probing: await cpuSeconds(() => scoreAnswers(model, probed, { temperature: 1 })) });
  }
  return timed;
}

async function timeTree({ promptTokens, group, completionTokens, forks, branches }) {
  const settings = { temperature: 1, top_k: 0, top_p: 1, max_tokens: completionTokens, ignore_stop: true };
  const context = randomIds(promptTokens);
  const sample = (slots) => sampleRollouts(model, slots, settings, { step: 1 });
  let roots;
  const first = await cpuSeconds(async () => (roots = await sample(range(group).map((seed) => ({ context, seed })))));
  const places = chunkEnds(completionTokens, forks + 1).slice(0, -1);
  const slots = roots
    .flatMap((root) => places.flatMap((at) => range(branches).map(() => firstTokens(root, at))))
    .map((prefix, index) => ({ context, prefix, seed: group + index }));
  return { first, second: await cpuSeconds(() => sample(slots)) };
}

console.log(JSON.stringify(probes ? await timeProbes(probes) : await timeTree(tree)));
