// Made-up episodes for the methods that credit turns.
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { modifiedBy } from '../../parts/loop.js';
import { contextOf, rolloutOf } from '../../parts/parts.js';
import { byTurn, episodeOf, partIn } from '../../parts/shared/episode/episodes.js';

/** Each turn's advantage after the method's modifier, where rollout i began with `before[i]`. */
export async function credited(method, group, before, { set, ...context } = {}) {
  const modifier = await partIn(method, 'modifiers', set);
  const advantages = group.map(({ tokens }, at) => new Float32Array(tokens.length).fill(before[at]));
  const after = await modifiedBy(
    modifier,
    advantages,
    [group],
    contextOf({ task: { stepSeparator: '\n' }, ...context }),
  );
  return group.map((rollout, at) => (rollout.turns ? byTurn(rollout, after[at]) : [...after[at]]));
}

export const rewarded = (outcome, ...rewards) =>
  episodeOf(
    outcome,
    rewards.map((reward) => ({ reward })),
  );

export const replyOf = (outcome, text, rest) =>
  rolloutOf(outcome, 0, { text, tokens: byteTokenizer.encode(text), finish: 'length', ...rest });
