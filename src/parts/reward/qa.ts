import { Choice, definePart, OptionalCount, Options } from '../define.js';
import { extractOption, scoreAgainstGold } from '../shared/rewards/scoring.js';
import { wordsOf } from '../shared/rewards/size.js';

export default definePart({
  seam: 'reward',
  type: 'qa',
  summary: 'Scores a short answer as question-answering benchmarks do, ignoring case, punctuation and articles.',
  formula: 'exact match, F1 over words, or whether it contains the gold answer; missing where there is no gold answer',
  source: 'HotpotQA (Yang et al. 2018)',
  options: Options({
    match: Choice(['exact', 'f1', 'contains'], {
      default: 'exact',
      description: 'Under `f1`, a yes or a no earns 1 or 0. `contains` needs `max_words`, or it pays lists of guesses.',
    }),
    max_words: OptionalCount('A longer answer earns 0.'),
    extract: extractOption(
      '`strict` reads the last `<answer>` block, a declared answer or a one-line completion; `lenient` also tries the last line.',
    ),
  }),
  async create({ match, max_words: longest = Infinity, extract }) {
    const { answerF1, containsGold, matchesExactly, shortAnswer } = await import('../../grade/qa.js');
    const compare = { exact: matchesExactly, f1: answerF1, contains: containsGold }[match];
    const reward = scoreAgainstGold(({ text }, gold) => {
      const extracted = shortAnswer(text, gold, extract);
      if (extracted === null) return { value: 0, extracted, reason: 'no final answer is declared' };
      if (wordsOf(extracted).length > longest) return { value: 0, extracted, reason: `has over ${longest} words` };
      const value = Number(compare(extracted, gold));
      return {
        value,
        extracted,
        reason: `${value === 1 ? 'matches' : value ? 'overlaps' : 'differs from'} the gold answer`,
      };
    });
    return { ...reward, range: match === 'f1' ? [0, 1] : undefined };
  },
});
