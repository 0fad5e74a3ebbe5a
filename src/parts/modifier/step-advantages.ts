import { mean } from '../../util/numbers.js';
import { definePart, OptionalMap, Options, Type } from '../define.js';
import type { AdvantageModifier } from '../seams.js';
import { stepFormulaOptions, StepFormulas } from '../shared/steps/formulas.js';

const formulaOption = (fallback: number, description: string) =>
  Type.Unsafe<string | number>({ type: ['string', 'number'], default: fallback, description });

export default definePart({
  seam: 'modifier',
  type: 'step-advantages',
  summary: "Scales the advantages of each step's tokens, and adds to them, by formulas of the step's score.",
  formula: 'A * scale + add',
  options: Options({
    scale: formulaOption(1, 'A number or a step formula. Where it is missing, it counts as 1.'),
    add: formulaOption(0, 'A number or a step formula. Where it is missing, it counts as 0.'),
    log: OptionalMap(
      Type.String(),
      "Step formulas whose mean over the rollouts' first steps is logged as `<name>/<key>`.",
    ),
    ...stepFormulaOptions,
  }),
  create({ scale, add, log = {}, ...settings }, { name }) {
    const metrics = Object.fromEntries(Object.entries(log).map(([key, text]) => [`${name}/${key}`, text]));
    const formulas = new StepFormulas<string>(
      { ...metrics, scale: String(scale), add: String(add) },
      settings,
      `modifiers.${name}`,
      true,
    );
    const modifier: AdvantageModifier = {
      reads: formulas.reads,
      preflight(setting) {
        // A reward's steps may leave some tokens out, which then keep their advantages.
        const scorer = setting.parts?.find((part) => part.name === settings.reward);
        const coversAll = settings.split !== undefined || scorer?.traits.includes('scores-every-token');
        modifier.overwrites = String(scale) === '0' && coversAll;
        return formulas.preflight(setting);
      },
      async modify(advantages, groups, context) {
        const evaluated = await formulas.evaluate(groups, context);
        for (const metric of Object.keys(metrics))
          context.log(metric, mean(evaluated.flatMap(([first]) => first?.[metric] ?? [])));
        evaluated.forEach((spans, index) => {
          const own = advantages[index]!;
          for (const span of spans)
            for (const place of span.places) own[place] = own[place]! * (span.scale ?? 1) + (span.add ?? 0);
        });
        return advantages;
      },
    };
    return modifier;
  },
});
