import assert from 'node:assert/strict';
import { openFolder } from '../../dist/checkpoint/source.js';
import { LocalModel } from '../../dist/policy/local-model.js';
import { range } from '../../dist/util/collections.js';
import CASES from '../families/cases/qwen3-moe.js';
import { frozen } from '../support/frozen.js';
import { ADAMW, LIMITS, linearObjective, quiet, sampleBatch } from '../support/models.js';

export const EXPERTS_CONFIG = frozen({ ...CASES.qwen3_moe.config, num_experts_per_tok: 2 });
export const READOUT = frozen({ temperature: 0.8 });
export const SAMPLING = frozen({ ...READOUT, topK: 0, topP: 1, ignoreStop: true, traced: true });

export const load = async (folder, device, options, limits) =>
  LocalModel.load(await openFolder(folder, true, quiet), device, { ...LIMITS, ...limits }, options);

export const logProbsOf = async (model, sequences) =>
  (await model.score(sequences, READOUT)).map(({ logProbs }) => [...logProbs]);

export const unrouted = (sequences) => sequences.map(({ context, tokens }) => ({ context, tokens }));

/** A step so large that the routers choose otherwise afterwards. */
export const takeLargeStep = (model, sequences) =>
  model.update(sequences, linearObjective(), { ...READOUT, optimizer: { ...ADAMW, lr: 0.02 } });

/** Two completions to one prompt, a branch from the cached middle of one, and an episode. Each follows its trace. */
export async function sampleTraced(model) {
  const sample = async (requests, dialogue) =>
    (await model.generate(requests, { ...SAMPLING, dialogue })).map(({ tokens, trace, logProbs }, at) => ({
      ...{ context: requests[at].context, tokens, logProbs },
      follows: trace,
    }));
  const { context } = sampleBatch()[0];
  const group = await sample(range(2).map((seed) => ({ context, maxTokens: 7 + 12 * seed, seed })));
  const branch = await sample([{ context: [...context, ...group[1].tokens.slice(0, 5)], maxTokens: 3, seed: 2 }]);
  const dialogue = { stops: [], turnTokens: 3, respond: async (_, { room }) => (room > 4 ? [7, 8] : null) };
  return [...group, ...branch, ...(await sample([{ context: [1, 2], maxTokens: 12, seed: 3 }], dialogue))];
}

export async function assertTracesAreFollowed(folder, device) {
  const model = await load(folder, device);
  const old = await sampleTraced(model);
  // Any other route, for any token, would change a log-probability.
  assert.deepEqual(await logProbsOf(model, old), await logProbsOf(model, unrouted(old)));

  await takeLargeStep(model, old);
  const [followed, free] = [await logProbsOf(model, old), await logProbsOf(model, unrouted(old))];
  followed.forEach((own, at) => assert.notDeepEqual(own, free[at]));
  // Sequences with the same ids and other routes share no work.
  assert.deepEqual(await logProbsOf(model, [...old, ...unrouted(old)]), [...followed, ...free]);
  model.dispose();
}

/**
 * A run of large steps, with two epochs and replays. Its added loss logs how far the trainer's log-probabilities are from
 * those along the sampled routes, and from those along the routers' own.
 */
export const replayProject = (model) => ({
  'rows.jsonl': range(4)
    .map((at) => `{"prompt": "${at}?", "answer": "${at}"}\n`)
    .join(''),
  'run.yaml': `model: ${model}
dataset: rows.jsonl
algorithm: {type: grpo, kl: 0.1}
rewards: [./odd.mjs]
modifiers: [{type: replay, share: 1}]
losses: [./gaps.mjs]
updates: {epochs: 2}
rollout: {prompts: 2, group: 3, max_tokens: 5}
train: {steps: 3, lr: 0.02, precision: float32}
`,
  'odd.mjs': `export default { seam: 'reward', create: () => ({
  score: (completions) => completions.map(({ tokens }) => tokens.reduce((a, b) => a + b) % 7),
}) };`,
  'echo.mjs': `export const reset = () => ({ step: (text) => ({ reward: text.length, observation: '?' }) });`,
  'gaps.mjs': `export default { seam: 'loss', create: () => ({ scope: 'token', async prepare(examples, context) {
  const policy = await context.model('policy');
  const read = (sequences) => policy.score(sequences, { temperature: context.temperature });
  const others = {
    off_sampled: await read(examples.map((example) => ({ ...example, follows: example.rollout.trace }))),
    off_own: await read(examples),
  };
  const gaps = { off_sampled: 0, off_own: 0 };
  const objective = ({ sequence, token }, { logProbs }) => {
    for (const name in gaps)
      logProbs.forEach((value, at) => (gaps[name] += Math.abs(value - others[name][sequence[at]].logProbs[token[at]])));
    return 0;
  };
  return { touches: () => true, objective, metrics: () => gaps };
} }) };`,
});
