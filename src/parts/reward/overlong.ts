import { UserError } from '../../util/errors.js';
import { definePart, OptionalCount, Options, Type } from '../define.js';
import { gradeEach, missing } from '../shared/rewards/scoring.js';
import { NO_TOKEN_LIMIT, sizeOf } from '../shared/rewards/size.js';

/** DAPO's buffer is 4,096 of 20,480 tokens. */
const USUAL_BUFFER_SHARE = 0.2;

export default definePart({
  seam: 'reward',
  type: 'overlong',
  summary: 'Penalises a completion as it nears the token limit. Its `weight` is the penalty factor.',
  formula: '−clamp((length − (max_tokens − buffer)) / buffer, 0, 1)',
  source: "DAPO (arXiv:2503.14476), as TRL's get_soft_overlong_punishment",
  options: Options({
    max_tokens: OptionalCount("Where the penalty reaches −1. The rollouts' limit unless this is set."),
    buffer: Type.Optional(
      Type.Integer({
        minimum: 0,
        description: 'How many tokens before that the penalty starts. A fifth of the limit unless this is set.',
      }),
    ),
  }),
  create({ max_tokens, buffer }, { name }) {
    const bufferWithin = (limit: number): number => {
      if (buffer === undefined || buffer <= limit) return buffer ?? USUAL_BUFFER_SHARE * limit;
      throw new UserError(`the reward "${name}" has a buffer of ${buffer} tokens, more than its limit of ${limit}.`);
    };
    if (max_tokens !== undefined) bufferWithin(max_tokens);
    return gradeEach([-1, 0], (completion, { maxTokens }) => {
      const limit = max_tokens ?? maxTokens;
      if (limit === undefined) return missing(NO_TOKEN_LIMIT);
      // The limit covers an episode's observations too.
      const { count, label } = sizeOf({ ...completion, turns: undefined }, 'tokens');
      const width = bufferWithin(limit);
      const free = limit - width;
      const value = count <= free ? 0 : Math.max(-1, (free - count) / width);
      return { value, reason: `${label}; the penalty starts after ${Math.floor(free)}` };
    });
  },
});
