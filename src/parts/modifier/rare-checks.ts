import { UserError } from '../../util/errors.js';
import { mean, populationDeviation, sum } from '../../util/numbers.js';
import { definePart, NonNegative, Options, Type } from '../define.js';
import type { ScoredRollout } from '../seams.js';

interface Attempt {
  checks: readonly boolean[];
  start: number;
  end: number;
}

/** The turns that were checked, or else the whole completion. */
function attemptsOf({ turns = [], scores, tokens }: ScoredRollout): Attempt[] {
  const own = turns.flatMap(({ start, end, info }) =>
    Array.isArray(info?.checks) ? { start, end, checks: info.checks as boolean[] } : [],
  );
  const checks = Object.values(scores).find((score) => score.checks)?.checks;
  return own.length > 0 || !checks ? own : [{ checks, start: 0, end: tokens.length }];
}

export function weightsOf(rates: readonly number[], alpha: number): number[] {
  const width = populationDeviation(rates) / 2;
  const nearness = (a: number, b: number): number => (a === b ? 1 : Math.exp(-((a - b) ** 2) / (2 * width ** 2)));
  return rates.map((rate) => Math.exp(-alpha * rate) / sum(rates.map((other) => nearness(rate, other))));
}

export default definePart({
  seam: 'modifier',
  type: 'rare-checks',
  summary:
    "Credits each attempt for the tests that it passes, most for those that its group seldom does. It reads a reward's " +
    "`checks`, or each turn's `info.checks`. Logs `<name>/rescued`, the share of groups in which only it gives a signal.",
  formula:
    "A + weight (D - the group's mean D); D = the sum over passed tests of exp(-alpha rate) / density, where density " +
    "sums a Gaussian kernel over the tests' pass rates, half as wide as their standard deviation",
  source: 'VeRPO (Wang et al. 2026)',
  options: Options({
    alpha: NonNegative(2, 'How much more a hard test counts.'),
    weight: Type.Number({ default: 1, description: 'Multiplies the credit.' }),
  }),
  create: ({ alpha, weight }, { name }) => ({
    reads: ['checks'],
    modify(advantages, groups, context) {
      let [rescued, checked] = [0, 0];
      for (const group of groups) {
        const attempts = group.flatMap((rollout) =>
          attemptsOf(rollout).map((one) => ({ ...one, own: rollout.advantages! })),
        );
        if (attempts.length === 0) continue;
        checked++;
        const rates = attempts[0]!.checks.map((_, test) => mean(attempts.map(({ checks }) => Number(!!checks[test]))));
        const weights = weightsOf(rates, alpha);
        const credits = attempts.map(({ checks }) => sum(weights.filter((_, test) => checks[test])));
        if (credits.every((credit) => credit === credits[0])) continue;
        if (group.every((rollout) => rollout.advantages!.every((value) => value === 0))) rescued++;
        const baseline = mean(credits);
        attempts.forEach(({ own, start, end }, at) => {
          for (let token = start; token < end; token++) own[token]! += weight * (credits[at]! - baseline);
        });
      }
      if (checked === 0 && groups.length > 0 && context.step === 1)
        throw new UserError(`the modifier "${name}" needs each test's result: add the reward "tests".`);
      context.log(`${name}/rescued`, checked && rescued / checked);
      return advantages;
    },
  }),
});
