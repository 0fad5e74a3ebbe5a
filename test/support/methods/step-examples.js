// Worked examples for the methods that credit steps, run through the shipped overlays.
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { RewardSet } from '../../../dist/parts/shared/mixture/reward-set.js';
import { sum } from '../../../dist/util/numbers.js';
import { rolloutOf } from '../../parts/parts.js';
import { stageOf } from '../../parts/shared/steps/support.js';

export const tokenScored = (outcome, name, tokenScores, rest) =>
  rolloutOf(outcome, tokenScores.length, { scores: { [name]: { value: sum(tokenScores), tokenScores, ...rest } } });

/** The method's rewards, on completions whose gold answer is 1. */
export async function rewarded(method, texts, set) {
  const { rewards, mixer } = await stageOf(method, set);
  const rollouts = texts.map((text, sample) => {
    const problem = { prompt: '10-9?', answer: '1', completion: '10-9=1\nA:1', columns: {} };
    return rolloutOf(0, 0, { text, tokens: byteTokenizer.encode(text), finish: 'length', problem, sample });
  });
  const scores = await (await RewardSet.open(rewards, mixer, { seed: 1, warn() {} })).score(rollouts, { step: 0 });
  return rollouts.map((rollout, index) => ({ ...rollout, ...scores[index] }));
}
