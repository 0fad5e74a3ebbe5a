import { toleranceOption } from '../../data/spec.js';
import { definePart, Options } from '../define.js';
import { extractOption, fromVerdict, missingGold, scoreAgainstGold } from '../shared/rewards/scoring.js';

export default definePart({
  seam: 'reward',
  type: 'math',
  summary: 'Pays for a final answer that is mathematically equal to the gold answer.',
  formula: '1 if equal, else 0; missing where the gold answer is absent or unreadable',
  options: Options({
    extract: extractOption('`strict` reads only a declared final answer; `lenient` falls back to the last expression.'),
    tolerance: toleranceOption("By default, the dataset's."),
  }),
  async create({ extract, tolerance }) {
    const { goldProblem } = await import('../../grade/math.js');
    const { mathGrader } = await import('../../data/checkers.js');
    return scoreAgainstGold(({ text, problem }, gold) => {
      const fault = goldProblem(gold);
      return fault ? missingGold(fault) : fromVerdict(mathGrader(problem, tolerance)(text, gold, extract));
    });
  },
});
