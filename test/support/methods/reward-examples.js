// Made-up rollouts for the methods that control length or read the model.
import { labTask } from '../../../dist/lab/chains/task.js';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { createPart } from '../../../dist/parts/registry.js';
import { RewardSet } from '../../../dist/parts/shared/mixture/reward-set.js';
import { loadRecipe } from '../../../dist/recipe/load.js';
import { contextOf, rolloutOf } from '../../parts/parts.js';
import { frozen } from '../frozen.js';

const task = frozen(labTask());
export const { encode, decode, endId } = byteTokenizer;
export const [RIGHT, WRONG] = ['A:42', 'A:17'];
export const problem = frozen({ prompt: 'Q?', answer: '42', columns: {} });
const training = (rest) => contextOf({ task, rollout: { temperature: 1, max_tokens: 64 }, ...rest });

export function said(text, rest = {}) {
  const tokens = [...encode(text), endId];
  return rolloutOf(null, tokens.length, { text, tokens, problem, context: encode('Q?'), finish: 'stop', ...rest });
}
export const sized = (text, length, rest) => said(text, { tokens: Array(length).fill(65), ...rest });

/** The lab's recipe under a method, with its rewards applied to `rollouts`. */
export async function under(method, rollouts, { set = [], models } = {}) {
  const { recipe } = await loadRecipe({ recipe: 'lab', with: [method], set });
  const rewards = await RewardSet.open(recipe.rewards, recipe.mixer, { seed: 1, warn() {} });
  const context = training({ models });
  const scored = (await rewards.score(rollouts, context)).map((mixture, at) => ({ ...rollouts[at], ...mixture }));
  const part = (seam, spec) => createPart(seam, spec, { seed: 1, warn() {} });
  async function multiplierAfter(metrics) {
    const controller = await part('controller', recipe.controllers[0]);
    controller.observe((name) => metrics[name]);
    return controller.value(2, 60);
  }
  const advantages = async () =>
    (await part('advantage', recipe.advantage)).estimate([scored], context).map(([a]) => a);
  return { scored, rewards: scored.map(({ reward }) => reward), logged: context.logged, multiplierAfter, advantages };
}

/** A model that gives these log-probabilities to the sequences that it is asked about, in order. */
export const answering = (logProbs) => ({ score: async (all) => all.map((_, at) => ({ logProbs: logProbs[at] })) });
export const measure = (name) => `rewards.answer-likelihood.measure=${name}`;

export async function likelihood(chances, ...set) {
  const policy = answering(chances.map((own) => own.map(Math.log)));
  const batch = chances.slice(set.join().includes('debias') ? chances.length / 2 : 0).map(() => said(WRONG));
  return under('likelihood-rewards', batch, { set, models: { policy } });
}
