import { mean } from '../../util/numbers.js';
import { Choice, definePart, Options } from '../define.js';
import { extractOption, fromVerdict, missing, scoreEach } from '../shared/rewards/scoring.js';

export default definePart({
  seam: 'reward',
  type: 'constraints',
  summary: "Pays for following the checkable instructions in the row's `instruction_id_list` and `kwargs` columns.",
  formula: '1 if every instruction is followed, else 0; missing where the instructions are absent or unreadable',
  source: 'IFEval (arXiv:2311.07911)',
  options: Options({
    extract: extractOption("`lenient` is IFEval's loose reading: it forgives a first line, a last line and asterisks."),
    credit: Choice(['all', 'each'], {
      default: 'all',
      description: '`all` pays only when every instruction is followed; `each` pays the share that are.',
    }),
  }),
  async create({ extract, credit }) {
    const { gradeConstraints } = await import('../../grade/constraints.js');
    const reward = scoreEach(({ text, problem }) => {
      const verdict = gradeConstraints(text, problem.columns, extract);
      if (verdict.checks.length === 0) return missing(verdict.reason);
      const score = fromVerdict(verdict);
      return credit === 'each' ? { ...score, value: mean(verdict.checks.map(({ passed }) => Number(passed))) } : score;
    });
    return { ...reward, range: credit === 'each' ? [0, 1] : undefined };
  },
});
