import { taskOf } from '../../data/mix.js';
import { UserError } from '../../util/errors.js';
import { definePart, Options } from '../define.js';
import { cueOption, findCue, goldOf } from '../shared/rewards/forced-answer.js';
import { gradeEach, missingGold } from '../shared/rewards/scoring.js';

const charactersOf = (answer: string): number => [...answer.replace(/[\s.$}]+$/, '').trim()].length;

export default definePart({
  seam: 'reward',
  type: 'answer-length',
  summary: 'Pays for a final answer, which is what follows the cue, that has as many characters as the gold one.',
  formula: 'max(0, 1 − |length − gold length| / gold length)',
  source: 'Direct Reasoning Optimization (2025)',
  options: Options({ cue: cueOption }),
  create: (options, { name }) =>
    gradeEach([0, 1], ({ text, problem }, { task }) => {
      const [cue, gold] = [options.cue ?? (task && taskOf(task, problem).answerCue), goldOf(problem)];
      if (cue === undefined) throw new UserError(`outside training, the reward "${name}" needs its "cue".`);
      if (gold === undefined) return missingGold('the row has no gold answer');
      const found = findCue(text, cue);
      if (!found) return { value: 0, reason: `no "${cue}"` };
      const [own, wanted] = [charactersOf(text.slice(found.end)), Math.max(1, charactersOf(gold))];
      return { value: Math.max(0, 1 - Math.abs(own - wanted) / wanted), reason: `${own} characters for ${wanted}` };
    }),
});
