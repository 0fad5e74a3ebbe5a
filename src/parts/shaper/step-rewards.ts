import { mean, sum } from '../../util/numbers.js';
import { Options, Type } from '../../util/schema.js';
import { definePart } from '../define.js';
import { stepFormulaOptions, StepFormulas } from '../steps/formulas.js';

export default definePart({
  seam: 'shaper',
  type: 'step-rewards',
  summary:
    "Pays a formula of each step's score on the step's last token. The advantages `returns` and `gae` see where it " +
    'was paid, and `group` only the total. Logs the mean total as `<name>/paid`.',
  options: Options({
    formula: Type.String({ default: 'score', description: 'A step formula. Where it is missing, nothing is paid.' }),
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
        context.log(`${name}/paid`, mean(rewards.map(sum)));
        return rewards;
      },
    };
  },
});
