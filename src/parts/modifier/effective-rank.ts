import { breathe } from '../../util/breathe.js';
import { prefixRanks } from '../../util/effective-rank.js';
import { sigmoid } from '../../util/logistic.js';
import { clamp, mean } from '../../util/numbers.js';
import { Choice, definePart, NonNegative, OptionalCount, Options, Share, Type } from '../define.js';
import type { AdvantageModifier, Group, StepContext } from '../seams.js';
import { ownHidden } from '../shared/batch/response-mask.js';

const LONGEST_STRIDE = 40;
const PREFIXES_WANTED = 8;
const LARGEST_DEVIATION = 5;

interface Motion {
  rank: number;
  velocity: number;
  acceleration: number;
}

const eachMeasure = (valueOf: (measure: keyof Motion) => number): Motion => ({
  rank: valueOf('rank'),
  velocity: valueOf('velocity'),
  acceleration: valueOf('acceleration'),
});

/** From the ranks of growing prefixes: how far each is above the mean of those before it, and how that changes. */
export function trendOf(ranks: readonly number[]): Omit<Motion, 'rank'> {
  const rises = ranks.slice(1).map((rank, earlier) => rank - mean(ranks.slice(0, earlier + 1)));
  return {
    velocity: rises.length > 0 ? mean(rises) : 0,
    acceleration: rises.length > 1 ? (rises.at(-1)! - rises[0]!) / (rises.length - 1) : 0,
  };
}

export function bonusOf(motion: Motion, usual: Motion, gain: number): number {
  const { rank, velocity, acceleration } = eachMeasure((measure) => {
    const deviation = (motion[measure] - usual[measure]) / (Math.abs(usual[measure]) + 1e-8);
    return clamp(deviation, -LARGEST_DEVIATION, LARGEST_DEVIATION);
  });
  const gate = sigmoid(gain * acceleration);
  return gate * Math.tanh(rank) + (1 - gate) * Math.tanh(velocity);
}

/** A group at a time, so that the batch's hidden states are never held together. */
async function motionsOf(groups: readonly Group[], stride: number, context: StepContext): Promise<Motion[]> {
  const { signal } = context;
  const policy = await context.model('policy');
  const motions: Motion[] = [];
  for (const group of groups) {
    const outputs = await policy.score(group, { temperature: 1, hidden: true, signal });
    for (const [index, own] of outputs.entries()) {
      const { states, width, length } = ownHidden(own, group[index]);
      const rankOfFirst = prefixRanks(states, width);
      const ranks: number[] = [];
      for (let end = stride; end < length; end += stride) {
        ranks.push(rankOfFirst(end + 1));
        await breathe(signal);
      }
      motions.push({ rank: rankOfFirst(length), ...trendOf(ranks) });
    }
  }
  return motions;
}

export default definePart({
  seam: 'modifier',
  type: 'effective-rank',
  summary:
    'A bonus for completions whose last-layer hidden states span more directions than usual, or gain them faster. Logs the ' +
    "batch's means as `<name>/rank`, `<name>/velocity` and `<name>/acceleration`.",
  formula:
    'A + clamp(b tanh(d rank) + (1 - b) tanh(d velocity), 0, cap |A|), where b = sigmoid(gain * d acceleration) and ' +
    'd x = clamp((x - running mean) / |running mean|, -5, 5)',
  source: 'Beyond the Exploration-Exploitation Trade-off (Huang et al. 2025)',
  options: Options({
    stride: OptionalCount(
      'Tokens between the prefixes that are measured; by default rollout.max_tokens / 8, and at most 40.',
    ),
    cap: NonNegative(0.5, "The largest bonus, as a share of the advantage's size. 0 only logs."),
    gain: Type.Number({ default: 2, description: 'How sharply acceleration moves the bonus from velocity to rank.' }),
    rate: Share(0.3, "A batch's share of the running means, which start at 0."),
    tokens: Choice(['all', 'last'], { default: 'all', description: 'Which tokens of a completion get its bonus.' }),
  }),
  blind: true,
  create({ stride, cap, gain, rate, tokens }, { name }) {
    const modifier: AdvantageModifier & { state: { usual: Motion; previous: Motion | null } } = {
      state: { usual: eachMeasure(() => 0), previous: null },
      async modify(advantages, groups, context) {
        if (groups.length === 0) return advantages;
        const fitted = Math.min(LONGEST_STRIDE, Math.ceil((context.maxTokens ?? Infinity) / PREFIXES_WANTED));
        const motions = await motionsOf(groups, stride ?? fitted, context);
        const batch = eachMeasure((measure) => mean(motions.map((motion) => motion[measure])));
        for (const [measure, value] of Object.entries({ ...batch })) context.log(`${name}/${measure}`, value);

        // As in the authors' code, a batch enters the running means only after the next one has been judged.
        const { usual, previous } = modifier.state;
        const blended = previous && eachMeasure((measure) => (1 - rate) * usual[measure] + rate * previous[measure]);
        modifier.state = { usual: blended ?? usual, previous: batch };
        if (!previous) return advantages;
        return advantages.map((own, index) => {
          const bonus = Math.max(0, bonusOf(motions[index]!, usual, gain));
          const first = tokens === 'all' ? 0 : own.length - 1;
          return own.map((value, token) => (token < first ? value : value + Math.min(bonus, cap * Math.abs(value))));
        });
      },
    };
    return modifier;
  },
});
