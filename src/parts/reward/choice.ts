import { definePart, Options } from '../define.js';
import { extractOption, fromVerdict, missingGold, scoreAgainstGold } from '../shared/rewards/scoring.js';

export default definePart({
  seam: 'reward',
  type: 'choice',
  summary: 'Pays for picking the right option of a multiple-choice question.',
  formula: '1 if the letter is the gold one, else 0; missing where the gold answer is absent or names no option',
  options: Options({
    extract: extractOption('`strict` reads only a declared choice; `lenient` falls back to the last one mentioned.'),
  }),
  async create({ extract }) {
    const { goldLetter, gradeChoice } = await import('../../grade/choice.js');
    return scoreAgainstGold(({ text, problem }, gold) => {
      const verdict = gradeChoice(text, gold, extract, problem.choices);
      return goldLetter(gold, problem.choices) ? fromVerdict(verdict) : missingGold(verdict.reason);
    });
  },
});
