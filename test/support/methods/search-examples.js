// Made-up episodes for the methods of search agents.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { loadRecipe } from '../../../dist/index.js';
import { RewardSet } from '../../../dist/parts/shared/mixture/reward-set.js';
import { contextOf } from '../../parts/parts.js';
import { jsonHandler } from '../../parts/tool/helpers.js';
import { frozen } from '../frozen.js';
import { assertClose } from '../numbers.js';
import { scratch } from '../scratch.js';
import { serve } from '../server.js';

const folder = scratch({
  'mine.yaml':
    '{extends: lab, replace: [rewards], rewards: [{type: qa, match: f1}], tools: [{type: ask, models: [{name: a}]}]}',
});
const problem = frozen({ prompt: 'Q?', answer: 'Paris', columns: { reference_steps: ['one', 'two'] } });
export const creation = frozen({ seed: 1, warn() {} });

/** A search retrieves a passage for each of its letters, unless it is a whole call. Each turn is two tokens. */
export function episode(searches, answer = 'Paris') {
  const turns = [...searches, null].map((search, at) => {
    const own = typeof search === 'string' ? { text: search.toUpperCase(), info: { passages: [...search] } } : search;
    const calls = own ? [{ name: 'search', text: '', ...own }] : [];
    const text = own ? '<search>q</search>' : `<answer>${answer}</answer>`;
    return { start: 3 * at, end: 3 * at + 2, text, calls, observation: calls[0]?.text ?? '', reward: null };
  });
  const written = Uint8Array.from({ length: turns.at(-1).end }, (_, at) => at % 3 !== 2);
  const text = turns.map((turn) => turn.text).join('\n');
  return { problem, group: 0, finish: 'stop', context: [1], tokens: [...written], written, turns, text };
}

export async function scored(method, episodes, set = []) {
  const { recipe } = await loadRecipe({ recipe: join(folder, 'mine.yaml'), with: [method], set });
  const rewards = await RewardSet.open(recipe.rewards, recipe.mixer, creation);
  const results = await rewards.score(episodes, contextOf());
  return { recipe, rollouts: episodes.map((one, at) => ({ ...one, ...results[at] })) };
}

export const assertAllClose = (actual, expected, tolerance = 1e-5) => {
  assert.equal(actual.length, expected.length);
  actual.forEach((value, at) => assertClose(value, expected[at], tolerance, `item ${at} of ${actual}`));
};
export const rewardsOf = ({ rollouts }) => rollouts.map(({ reward }) => reward);

export const chatServer = (t, answer) =>
  serve(
    t,
    jsonHandler(({ messages }) => ({
      choices: [{ message: { content: answer(messages.at(-1).content) }, finish_reason: 'stop' }],
    })),
  );
