import { UserError } from '../../util/errors.js';
import { sigmoid } from '../../util/logistic.js';
import { clamp } from '../../util/numbers.js';
import { Choice, definePart, NonNegative, Options, Type } from '../define.js';
import { blindToMetric, readsOfMetric } from '../shared/metric.js';

const SQUASHES = {
  none: { apply: (raw: number) => raw, slope: () => 1 },
  tanh: { apply: Math.tanh, slope: (value: number) => 1 - value ** 2 },
  sigmoid: { apply: sigmoid, slope: (value: number) => value * (1 - value) },
};

export default definePart({
  seam: 'controller',
  type: 'lagrange',
  summary:
    'A Lagrange multiplier: after each step it rises while a metric is above its target, and falls while it is below.',
  formula: 'm <- clip(m + rate * (metric - target), min, max)',
  source: 'dual ascent, as in Reward Constrained Policy Optimization (Tessler et al. 2019)',
  options: Options({
    metric: Type.String({ description: "A step's metric, such as `length`, `kl` or `reward/format`; or `outcome`." }),
    target: Type.Optional(Type.Number({ description: "By default, the metric's value at the first step." })),
    target_factor: Type.Number({ default: 1, description: 'Multiplies the target: 0.5 aims at half the first value.' }),
    rate: Type.Number({ description: 'A negative rate makes it rise while the metric is below the target.' }),
    relative: Type.Boolean({ default: false, description: 'Divides the gap by the size of the target.' }),
    momentum: Type.Number({
      minimum: 0,
      exclusiveMaximum: 1,
      default: 0,
      description: 'Of the last change, the share that is repeated.',
    }),
    lookahead: NonNegative(
      0,
      'Uses m as it would be after this many more steps like the last. This is the proportional term of a PI ' +
        'controller, which damps the swings of a metric that is slow to respond.',
    ),
    initial: Type.Number({ default: 0, description: 'The first value of m.' }),
    min: Type.Number({ default: 0, description: 'The least value of m.' }),
    max: Type.Optional(Type.Number({ description: 'The largest value of m.' })),
    squash: Choice(['none', 'tanh', 'sigmoid'], {
      default: 'none',
      description: 'The number is this function of m, and the step is multiplied by its slope.',
    }),
  }),
  blind: blindToMetric,
  create({ metric, target, target_factor: factor, rate, relative, momentum, lookahead, initial, squash, ...limits }) {
    const { min, max = Infinity } = limits;
    if (min > max) throw new UserError("a multiplier's min is above its max.");
    if (relative && (target === 0 || factor === 0))
      throw new UserError('a relative multiplier needs a target that is not 0.');
    const { apply, slope } = SQUASHES[squash];
    const limited = (raw: number): number => clamp(raw, min, max);
    const part = {
      state: { raw: initial, change: 0, target: target ?? null },
      reads: readsOfMetric(metric),
      range: [apply(Math.min(min, initial)), apply(Math.max(max, initial))] as [number, number],
      value(): number {
        const { raw, change } = part.state;
        return apply(lookahead * change === 0 ? raw : limited(raw + lookahead * change));
      },
      observe(read: (metric: string) => number): void {
        const [{ state }, measured] = [part, read(metric)];
        // A first value of 0 cannot be a relative target, so the next one is taken.
        if (!Number.isFinite(measured) || (relative && (state.target ?? measured) === 0)) return;
        const wanted = factor * (state.target ??= measured);
        const gap = (measured - wanted) / (relative ? Math.abs(wanted) : 1);
        state.change = momentum * state.change + rate * gap * slope(apply(state.raw));
        state.raw = limited(state.raw + state.change);
      },
    };
    return part;
  },
});
