import { loadRecipe } from '../../dist/index.js';
import { RewardSet } from '../../dist/parts/shared/mixture/reward-set.js';
import { range } from '../../dist/util/collections.js';
import { rolloutOf } from './parts.js';

/** One problem's rollouts, with these outcomes. `more` adds to each by its index. */
export const groupOf = (outcomes, more = () => ({})) =>
  outcomes.map((outcome, sample) =>
    rolloutOf(outcome, 2, { sample, sampledAt: 1, problem: { id: 'p', columns: {} }, ...more(sample) }),
  );

export const problemsOf = (count, columnsOf = () => ({})) =>
  range(count).map((index) => ({ id: `p${index}`, prompt: 'Q?', columns: columnsOf(index) }));

/** What the lab's rewards pay under a method, for completions to a problem whose answer is 18. */
export async function rewardsUnder(method, replies, set = []) {
  const { recipe } = await loadRecipe({ recipe: 'lab', with: [method], set });
  const rewards = await RewardSet.open(recipe.rewards, recipe.mixer, { seed: 1, warn() {} });
  const problem = { id: 'p', prompt: 'Q?', answer: '18', columns: {} };
  const completions = replies.map((reply, sample) => ({ problem, group: 0, sample, finish: 'stop', ...reply }));
  return (await rewards.score(completions, { step: 1, totalSteps: 10 })).map(({ reward }) => reward);
}

export const refusal = (message) => ({ name: 'UserError', message });
