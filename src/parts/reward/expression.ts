import { definePart, Options, Type } from '../define.js';
import { extractOption, gradeEach, missingGold, rangeOf } from '../shared/rewards/scoring.js';

const pays = (fallback: number, description: string) => Type.Number({ default: fallback, description });

export default definePart({
  seam: 'reward',
  type: 'expression',
  summary: "Pays for an expression that uses each of the row's `numbers` once, and makes its `target`.",
  formula: 'one of four values, by exact arithmetic; missing where the row lacks those columns',
  options: Options({
    extract: extractOption('`strict` reads only a declared final answer; `lenient` falls back to the last arithmetic.'),
    right: pays(1, 'For making the target.'),
    wrong: pays(0, 'For making another value with the right numbers.'),
    numbers: pays(0, 'For using other numbers.'),
    illegal: pays(0, 'For anything else.'),
  }),
  async create({ extract, ...values }) {
    const { gradeExpression, NO_PUZZLE, puzzleOf } = await import('../../grade/expression.js');
    const range = Object.values(values).every((value) => value === 0 || value === 1)
      ? undefined
      : rangeOf(Object.values(values));
    return gradeEach(range, ({ text, problem }) => {
      const puzzle = puzzleOf(problem.columns);
      if (!puzzle) return missingGold(NO_PUZZLE);
      const { outcome, extracted, reason } = gradeExpression(text, puzzle, extract);
      return { value: values[outcome], extracted, reason };
    });
  },
});
