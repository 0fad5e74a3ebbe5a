import { clamp } from '../../util/numbers.js';
import { Choice, definePart, Options, Positive, Type } from '../define.js';
import type { Reward } from '../seams.js';
import { EPISODE_FACTS } from '../shared/episode/counts.js';
import { requireEpisodes } from '../shared/preflight.js';
import { sizeOf } from '../shared/rewards/size.js';

const NO_SPREAD = 1e-8;

/** Interpolated between neighbours, as NumPy's is. */
function quantile(sorted: Float64Array, share: number): number {
  const place = share * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)]!, sorted[Math.ceil(place)]!];
  return below + (place % 1) * (above - below);
}

export default definePart({
  seam: 'reward',
  type: 'cheapness',
  summary: 'Pays for spending less than recent rollouts did, on a scale of 0 to 1 whatever the unit.',
  formula: '1 - clip((x - low) / (high - low), 0, 1), where x = amount ^ power; 0.5 where high = low',
  source: 'Router-R1 (Zhang et al. 2025)',
  options: Options({
    of: Choice(['cost', 'calls', 'turns', 'tokens'], { default: 'cost', description: 'What is spent.' }),
    power: Positive(0.5, 'Below 1, large amounts differ less.'),
    window: Type.Integer({
      minimum: 2,
      default: 1000,
      description: 'The rollouts that it remembers, this one included.',
    }),
    tail: Type.Number({
      minimum: 0,
      exclusiveMaximum: 0.5,
      default: 0.05,
      description: 'The share of them below `low`, and above `high`.',
    }),
  }),
  onHeldOut: false,
  create({ of, power, window, tail }, { name }) {
    const reward: Reward & { state: { amounts: number[] } } = {
      range: [0, 1],
      state: { amounts: [] },
      preflight(setting) {
        if (of !== 'tokens') requireEpisodes(setting, `the reward "${name}"`, 'tools that have a cost, such as ask');
      },
      score: (completions) =>
        completions.map((completion) => {
          const amount = Math.max(
            0,
            of === 'tokens' ? sizeOf(completion, of).count : EPISODE_FACTS.get(of)!(completion)!,
          );
          reward.state = { amounts: [...reward.state.amounts, amount].slice(-window) };
          const recent = new Float64Array(reward.state.amounts).map((one) => one ** power).sort();
          const [low, high] = [quantile(recent, tail), quantile(recent, 1 - tail)];
          const value = high - low < NO_SPREAD ? 0.5 : 1 - clamp((amount ** power - low) / (high - low), 0, 1);
          return { value, reason: `${of}: ${amount}` };
        }),
    };
    return reward;
  },
});
