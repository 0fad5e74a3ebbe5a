import { UserError } from '../../util/errors.js';
import { mean, variance } from '../../util/numbers.js';
import { Choice, definePart, NonNegative, Options, Share, Type, Whole } from '../define.js';
import type { Filter, ScoredRollout } from '../seams.js';
import { totalReward } from '../shared/batch/total.js';

const MEASURES = {
  accuracy: ({ correct, outcome }: ScoredRollout) => (correct === null ? outcome : Number(correct)),
  outcome: ({ outcome }: ScoredRollout) => outcome,
  reward: totalReward,
};

const spreadOption = Options(
  {
    share: NonNegative(0.5, 'Of the moving average, the least that is kept.'),
    decay: Share(0.99, "The average's, at each batch."),
    warmup: Whole(10, 'Steps that only feed the average.'),
  },
  { description: "Also leaves out a group whose standard deviation is far below a moving average of the groups'." },
);

const meanOption = Options(
  {
    min: Type.Optional(Type.Number({ description: 'The least that is kept.' })),
    max: Type.Optional(Type.Number({ description: 'The most that is kept.' })),
  },
  { description: 'Also leaves out a group whose mean lies outside this range.' },
);

export default definePart({
  seam: 'filter',
  type: 'varied',
  summary: 'Leaves out a group whose rollouts all fared alike. With `rollout.retries`, other prompts take its place.',
  source: "DAPO's dynamic sampling (Yu et al. 2025)",
  options: Options({
    by: Choice(['accuracy', 'outcome', 'reward'], {
      default: 'accuracy',
      description:
        "The task's checker (the main reward where it has none), the main reward, or the whole mixture, in which a " +
        'length penalty makes even an all-wrong group look varied.',
    }),
    spread: Type.Optional(spreadOption),
    mean: Type.Optional(meanOption),
  }),
  blind: ({ by }) => ({ by: by === 'accuracy' ? 'outcome' : by }),
  create({ by, spread, mean: { min = -Infinity, max = Infinity } = {} }, { name }) {
    if (min > max) throw new UserError(`filters.${name}.mean.min is above its max.`);
    const isVaried = (values: number[]): boolean =>
      new Set(values).size > 1 && mean(values) >= min && mean(values) <= max;
    const filter: Filter & { state?: { usual: number } } = {
      reads: [by === 'reward' ? by : 'outcome'],
      // Groups that are all wrong may still differ in other rewards.
      traits: by === 'reward' ? ['drops-uniform'] : ['drops-uniform', 'drops-all-wrong'],
      keep(groups, { step }) {
        const values = groups.map((group) => group.map(MEASURES[by]).filter((value) => value !== null));
        const deviations = values.map((own) => (new Set(own).size > 1 ? Math.sqrt(variance(own)) : 0));
        let least = 0;
        if (spread && groups.length > 0) {
          const now = mean(deviations);
          filter.state = { usual: spread.decay * (filter.state?.usual ?? now) + (1 - spread.decay) * now };
          if (step > spread.warmup) least = spread.share * filter.state.usual;
        }
        return groups.filter((_, index) => isVaried(values[index]!) && deviations[index]! >= least);
      },
    };
    return filter;
  },
});
