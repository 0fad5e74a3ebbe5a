import { definePart, Options } from '../define.js';
import { extractOption, scoreAgainstGold } from '../shared/rewards/scoring.js';

export default definePart({
  seam: 'reward',
  type: 'f1',
  summary: 'Pays for the words that the answer shares with the gold answer, ignoring case, punctuation and articles.',
  formula: '2 × shared words / (answer words + gold words); missing where there is no gold answer',
  source: 'SQuAD (Rajpurkar et al., 2016)',
  options: Options({
    extract: extractOption(
      '`strict` reads a declared answer, or a one-line completion; `lenient` also tries the last line.',
    ),
  }),
  async create({ extract }) {
    const { gradeF1 } = await import('../../grade/text.js');
    const reward = scoreAgainstGold(({ text }, gold) => {
      const { f1, extracted, reason } = gradeF1(text, gold, extract);
      return { value: f1, extracted, reason };
    });
    return { ...reward, range: [0, 1] };
  },
});
