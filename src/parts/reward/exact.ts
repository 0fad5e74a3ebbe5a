import { definePart, Options, Type } from '../define.js';
import { extractOption, fromVerdict, scoreAgainstGold } from '../shared/rewards/scoring.js';

export default definePart({
  seam: 'reward',
  type: 'exact',
  summary: 'Pays for an answer whose text is the gold answer, apart from spacing, emphasis, quotes and a full stop.',
  formula: '1 if equal, else 0; missing where there is no gold answer',
  options: Options({
    extract: extractOption(
      '`strict` reads a declared answer, or the whole completion; `lenient` also tries the last line.',
    ),
    ignore_case: Type.Boolean({ default: true, description: 'Whether "paris" equals "Paris".' }),
  }),
  async create({ extract, ignore_case }) {
    const { gradeExact } = await import('../../grade/text.js');
    return scoreAgainstGold(({ text }, gold) => fromVerdict(gradeExact(text, gold, extract, ignore_case)));
  },
});
