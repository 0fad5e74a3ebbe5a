import { groupBy, range } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { standardDeviation, sum } from '../../util/numbers.js';
import { Choice, definePart, NonNegative, OptionalMap, Options, Type } from '../define.js';
import type { Component, Mixture, Signal } from '../seams.js';
import { requireReward, requireRollouts } from '../shared/preflight.js';
import { missingOption, weightedSum } from './sum.js';

interface Level {
  /** For each completion. Higher is better. */
  values: (number | null)[];
  margin: number;
}

/** 1 if completion `a` beats `b`, -1 if it loses, and 0 for a tie. A level with a missing score decides nothing. */
function duel(levels: readonly Level[], a: number, b: number): number {
  for (const { values, margin } of levels) {
    const lead = (values[a] ?? NaN) - (values[b] ?? NaN);
    if (Math.abs(lead) > margin) return Math.sign(lead);
  }
  return 0;
}

/** Margins make duels intransitive, so ranks come from counting wins rather than from a sort. */
function standings(levels: readonly Level[], group: number[]): { winRate: number; rank: number; last: number }[] {
  const leads = group.map((own) => sum(group.map((other) => duel(levels, own, other))));
  const places = [...new Set(leads)].sort((a, b) => b - a);
  return leads.map((lead) => ({
    winRate: 0.5 + lead / (2 * Math.max(1, group.length - 1)),
    rank: places.indexOf(lead) + 1,
    last: places.length,
  }));
}

function componentNamed(components: readonly Component[], name: string): Component {
  requireReward(['outcome', ...components.map((component) => component.name)], name, 'the mixer');
  return components.find((component) => component.name === name) ?? components.find(({ outcome }) => outcome)!;
}

function levelsOf(components: readonly Component[], order?: string[]): Component[] {
  if (order) return order.map((name) => componentNamed(components, name));
  return components.filter(({ weight }) => weight !== 0).sort((a, b) => Number(b.outcome) - Number(a.outcome));
}

const deviation = (values: (number | null)[]): number => standardDeviation(values.filter((value) => value !== null));

export default definePart({
  seam: 'mixer',
  type: 'lexicographic',
  summary:
    "Compares a group's rollouts in pairs, reward by reward: the first that differs by more than its margin decides. " +
    'Of a weight, only a minus sign counts. Rewards outside `order` are added by weight.',
  source: 'HERON (Bukharin et al. 2023) and RLRR (arXiv:2601.23058)',
  options: Options({
    order: Type.Optional(
      Type.Array(Type.String(), {
        minItems: 1,
        description: 'Names of rewards, the most important first. By default `outcome`, then all that have a weight.',
      }),
    ),
    margin: NonNegative(0, 'A difference up to this is a tie.'),
    margins: OptionalMap(Type.Number({ minimum: 0 }), 'Other margins, by reward.'),
    margin_unit: Choice(['std', 'score'], {
      default: 'std',
      description: "`std` multiplies a margin by its reward's sample standard deviation over the batch.",
    }),
    pays: Choice(['win-rate', 'rank', 'bonus'], {
      default: 'win-rate',
      description:
        '`win-rate`: the share of the others that it beats, with a tie as half. `rank`: (last - rank) / (last - 1), ' +
        'where 1 is best and equals share a rank. `bonus`: the first reward, by weight, plus bonus * tanh(last / rank - 1).',
    }),
    bonus: Type.Number({ default: 0.1, description: 'For `pays: bonus`.' }),
    missing: missingOption,
  }),
  create: ({ order, margin, margins = {}, margin_unit: unit, pays, bonus, missing }) => ({
    reads: order?.map((name): Signal => (name === 'outcome' ? name : `score:${name}`)),
    writes: ['reward'],
    idle: ({ paid }) =>
      order || paid.length > 1
        ? undefined
        : { why: 'only one reward has a weight, so there are none to put in order', remedy: 'give another a weight.' },
    preflight(setting) {
      requireRollouts(setting, 'the mixer "lexicographic"', 2);
      const names = ['outcome', ...setting.rewards];
      for (const name of order ?? []) requireReward(names, name, 'mixer.order');
      for (const name of Object.keys(margins)) requireReward(names, name, 'mixer.margins');
      if (!order && setting.rewards.length < 2)
        throw new UserError('the mixer "lexicographic" needs two rewards to put in order. Add another to rewards.');
    },
    mix(components, completions) {
      const ordered = levelsOf(components, order);
      const added = components.filter((own) => !ordered.includes(own) || (pays === 'bonus' && own === ordered[0]));
      // The sum's terms are the scores behind their gates.
      const gated = weightedSum([...ordered.map((own) => ({ ...own, weight: 1 })), ...added], completions);
      const ownMargins = new Map(Object.entries(margins).map(([name, own]) => [componentNamed(components, name), own]));
      const levels = ordered.map((component, at): Level => {
        const values = gated.map(({ terms }) => {
          const value = terms?.[at]!.value ?? (terms && missing === 'zero' ? 0 : null);
          return value !== null && component.weight < 0 ? -value : value;
        });
        return { values, margin: (ownMargins.get(component) ?? margin) * (unit === 'std' ? deviation(values) : 1) };
      });

      const rest = weightedSum(added, completions);
      const mixtures = completions.map((): Mixture => ({ reward: null }));
      const scored = range(completions.length).filter((index) => gated[index]!.reward !== null);
      for (const group of groupBy(scored, (index) => completions[index]!.group).values()) {
        standings(levels, group).forEach(({ winRate, rank, last }, at) => {
          const earned = {
            'win-rate': winRate,
            rank: (last - rank) / Math.max(1, last - 1),
            bonus: bonus * Math.tanh(last / rank - 1),
          };
          const { reward, tokenRewards } = rest[group[at]!]!;
          mixtures[group[at]!] = { reward: (reward ?? 0) + earned[pays], tokenRewards };
        });
      }
      return mixtures;
    },
  }),
});
