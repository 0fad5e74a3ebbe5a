// Made-up rollouts and models for the methods that branch off a rollout.
import { labTask } from '../../../dist/lab/chains/task.js';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { createPart } from '../../../dist/parts/registry.js';
import { RewardSet } from '../../../dist/parts/shared/mixture/reward-set.js';
import { loadRecipe } from '../../../dist/recipe/load.js';
import { rollOut } from '../../../dist/train/rl/roll-out.js';
import { score } from '../../../dist/train/rl/score.js';
import { examplesFrom } from '../../parts/loop.js';
import { contextOf, rolloutOf } from '../../parts/parts.js';

export const task = labTask();
const { encode, decode, endId } = byteTokenizer;
export const problem = { id: 'one', prompt: '40+1+1?', answer: '42', columns: {} };
export const asked = { problem, context: encode(problem.prompt), group: 0 };
export const settings = { temperature: 1, max_tokens: 200, max_prompt_tokens: 1024, group: 4 };
export const made = { seed: 1, warn() {} };

export function said(text, rest = {}) {
  const tokens = [...encode(text), endId];
  return rolloutOf(null, tokens.length, { ...asked, text, tokens, finish: 'stop', ...rest });
}

/** `chanceOf(what it has read, what it scores)` is the probability of each scored token. */
export const believing = (chanceOf) => ({
  score: async (all) =>
    all.map(({ context, tokens }) => ({
      logProbs: tokens.map(() => Math.log(chanceOf(decode(context), decode(tokens)))),
    })),
});

/** `replyTo(what it has read, the request's number)` gives its text, and optionally each token's entropy. */
export const writing = (replyTo) => ({
  generate: async (all) =>
    all.map(({ context }, index) => {
      const [text, entropy = 1] = [replyTo(decode(context), index)].flat();
      const tokens = [...encode(text), endId];
      return { tokens, logProbs: tokens.map(() => -1), entropies: tokens.map(() => entropy), finish: 'stop' };
    }),
});

export const linesIn = (text) => text.split('\n').length - 1;
const distinct = (values) => [...values].filter((value, at) => at === 0 || value !== values[at - 1]);

/** A method's own parts, on one group: these rollouts, or those that its rollout step generates for `prompt`. */
export async function under(method, { rollouts, prompt = asked, policy, set = [], modifiers: count, group = 4 }) {
  const { recipe } = await loadRecipe({ recipe: 'lab', with: [method], set });
  const context = contextOf({
    task,
    rollout: { ...settings, group },
    models: { policy: { contextLength: 1024, ...policy } },
  });
  rollouts ??= await rollOut([prompt], [await createPart('rollout', recipe.rollout, made)], made.seed, context);
  const scored = await score(rollouts, await RewardSet.open(recipe.rewards, recipe.mixer, made), context);
  const estimator = await createPart('advantage', recipe.advantage, made);
  const modifiers = await Promise.all(recipe.modifiers.slice(0, count).map((one) => createPart('modifier', one, made)));
  const examples = await examplesFrom({ estimator, modifiers }, scored, context);
  return { recipe, context, scored, examples, advantages: examples.map((example) => distinct(example.advantages)) };
}
