import { sum } from '../../util/numbers.js';
import { uniformAt } from '../../util/random.js';
import { Choice, definePart, Options, Share, Type } from '../define.js';
import { blindToMetric, readsOfMetric } from '../shared/metric.js';

// The baseline and the scale follow the last ten or so payoffs.
const MEMORY = 0.9;

export default definePart({
  seam: 'controller',
  type: 'bandit',
  summary: 'Draws one of several values for each step, and comes to favour those that raise a metric.',
  formula: 'preference[a] += rate * z * ([a was drawn] - chance[a]), with z the payoff standardised by the recent ones',
  source: 'the gradient bandit of Sutton and Barto (2018), section 2.8',
  options: Options({
    values: Type.Array(Type.Number(), { minItems: 1, description: 'The values to choose from.' }),
    metric: Type.String({ default: 'outcome', description: "A step's metric, or `outcome`." }),
    payoff: Choice(['gain', 'level'], {
      default: 'gain',
      description:
        "`gain` is the metric's rise by the next step, which suits a weight. `level` is its value in the same step.",
    }),
    rate: Type.Number({ default: 0.3, description: 'A negative rate favours values that lower the metric.' }),
    explore: Share(0.1, 'The share of draws that are uniform.'),
  }),
  blind: blindToMetric,
  create({ values, metric, payoff, rate, explore }, { seed, name }) {
    const chances = (): number[] => {
      const peak = Math.max(...part.state.preferences);
      const weights = part.state.preferences.map((preference) => Math.exp(preference - peak));
      return weights.map((weight) => ((1 - explore) * weight) / sum(weights) + explore / values.length);
    };
    const credit = (arm: number, earned: number): void => {
      const { state } = part;
      const surprise = earned - (state.baseline ??= earned);
      state.square = state.square > 0 ? MEMORY * state.square + (1 - MEMORY) * surprise ** 2 : surprise ** 2;
      state.baseline += (1 - MEMORY) * surprise;
      const z = surprise === 0 ? 0 : surprise / Math.sqrt(state.square);
      chances().forEach((chance, other) => (state.preferences[other]! += rate * z * (Number(other === arm) - chance)));
    };
    let drawn = 0;
    const part = {
      state: {
        preferences: values.map(() => 0),
        baseline: null as number | null,
        square: 0,
        last: null as { arm: number; measured: number } | null,
      },
      reads: readsOfMetric(metric),
      range: [Math.min(...values), Math.max(...values)] as [number, number],
      value(step: number): number {
        let remaining = uniformAt(seed, 'bandit', name, step);
        drawn = Math.max(
          0,
          chances().findIndex((chance) => (remaining -= chance) < 0),
        );
        return values[drawn]!;
      },
      observe(read: (metric: string) => number): void {
        const [{ last }, measured] = [part.state, read(metric)];
        part.state.last = Number.isFinite(measured) ? { arm: drawn, measured } : null;
        if (!part.state.last) return;
        if (payoff === 'level') credit(drawn, measured);
        else if (last) credit(last.arm, measured - last.measured);
      },
    };
    return part;
  },
});
