import { UserError } from '../../util/errors.js';
import { mean } from '../../util/numbers.js';
import { definePart, Options, Positive, Type } from '../define.js';
import type { Reward } from '../seams.js';
import { sizeOf } from '../shared/rewards/size.js';

export default definePart({
  seam: 'reward',
  type: 'budget',
  summary:
    'The share of a token budget that a completion leaves unspent, which is negative above it. With `clip: {max: 0}` it ' +
    'only charges. Logs the budget as `<name>/tokens`.',
  formula: '1 − length / budget',
  options: Options({
    tokens: Type.Optional(Type.Number({ exclusiveMinimum: 0, description: 'The budget.' })),
    share: Positive(0.75, "Without `tokens`, the budget is this share of the first batch's mean length."),
  }),
  onHeldOut: ({ tokens }) => (tokens === undefined ? undefined : {}),
  create({ tokens, share }, { name }) {
    const reward: Reward & { state: { firstLength: number | null } } = {
      range: [-Infinity, 1],
      state: { firstLength: null },
      score(completions, context) {
        if (tokens === undefined && context.step === 0)
          throw new UserError(`outside training, the reward "${name}" needs a budget in its "tokens".`);
        const lengths = completions.map((completion) => sizeOf(completion, 'tokens').count);
        const budget = tokens ?? share * (reward.state.firstLength ??= mean(lengths));
        context.log?.(`${name}/tokens`, budget);
        return lengths.map((length) => 1 - length / budget);
      },
    };
    return reward;
  },
});
