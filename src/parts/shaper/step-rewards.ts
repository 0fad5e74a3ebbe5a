import { mean, sum } from '../../util/numbers.js';
import { definePart, Options, Type } from '../define.js';
import type { Group } from '../seams.js';
import { stepFormulaOptions, StepFormulas } from '../shared/steps/formulas.js';

/** In place. To pay them nothing would put the rollouts whose reward failed below the rest. */
function payTheUsual(rewards: Float64Array[], rollouts: Group, failed: readonly boolean[]): void {
  const scored = rollouts.flatMap(({ group }, index) => (failed[index] ? [] : { group, total: sum(rewards[index]!) }));
  rollouts.forEach(({ group }, index) => {
    if (!failed[index] || scored.length === 0) return;
    const peers = scored.filter((other) => other.group === group);
    rewards[index]!.fill(mean((peers.length > 0 ? peers : scored).map(({ total }) => total)), -1);
  });
}

export default definePart({
  seam: 'shaper',
  type: 'step-rewards',
  summary:
    "Pays a formula of each step's score on the step's last token. The advantages `returns` and `gae` see where it " +
    'was paid, and `group` only the total. Logs the mean total as `<name>/paid`.',
  options: Options({
    formula: Type.String({
      default: 'score',
      description:
        'A step formula. A step where it is missing is paid nothing, but a rollout whose reward failed is paid the mean total ' +
        'of the others in its group, or else in the batch.',
    }),
    weight: Type.Number({ default: 1, description: 'Multiplies the formula.' }),
    ...stepFormulaOptions,
  }),
  create({ formula, weight, ...settings }, { name }) {
    const formulas = new StepFormulas({ paid: formula }, settings, `shapers.${name}`, false);
    return {
      reads: formulas.reads,
      preflight: (setting) => formulas.preflight(setting),
      async shape(groups, context) {
        const spans = await formulas.evaluate(groups, context);
        const rewards = groups.flat().map(({ tokens }, index) => {
          const own = new Float64Array(tokens.length);
          for (const { places, paid } of spans[index]!) own[places.at(-1)!] = weight * (paid ?? 0);
          return own;
        });
        if (formulas.reads.includes(`steps:${settings.reward}`)) {
          const failed = groups.flat().map(({ scores }, index) => {
            const { value, skipped } = scores[settings.reward]!;
            return value === null && !skipped && spans[index]!.every(({ paid }) => paid === null);
          });
          payTheUsual(rewards, groups.flat(), failed);
        }
        context.log(`${name}/paid`, mean(rewards.map(sum)));
        return rewards;
      },
    };
  },
});
