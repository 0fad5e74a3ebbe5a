import { Choice, definePart, Options } from '../define.js';
import { extractOption, fromVerdict, missingGold, scoreAgainstGold } from '../shared/rewards/scoring.js';

export default definePart({
  seam: 'reward',
  type: 'json',
  summary:
    'Pays for JSON that equals the gold answer, whatever its key order and spacing: bare, in a fence or in prose.',
  formula: "the gold's fields that match / (the gold's fields + extra fields); missing where the gold is no JSON",
  options: Options({
    extract: extractOption('`lenient` forgives letter case, quoted numbers, extra fields and a null that is left out.'),
    credit: Choice(['each', 'all'], {
      default: 'each',
      description: '`each` pays the share of fields that are right; `all` pays only when the whole answer is.',
    }),
  }),
  async create({ extract, credit }) {
    const { gradeJson } = await import('../../grade/json.js');
    const reward = scoreAgainstGold(({ text }, gold) => {
      const verdict = gradeJson(text, gold, extract);
      if (verdict.missing) return missingGold(verdict.reason);
      const { checks, extra } = verdict;
      const share = checks.filter(({ passed }) => passed).length / (checks.length + extra.length);
      return { ...fromVerdict(verdict), ...(credit === 'each' && { value: share }) };
    });
    return { ...reward, range: credit === 'each' ? [0, 1] : undefined };
  },
});
