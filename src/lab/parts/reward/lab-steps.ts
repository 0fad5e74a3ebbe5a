import { checkLabSteps, checkWorking } from '../../chains/working.js';
import type { Tokenizer } from '../../../model/types.js';
import { UserError } from '../../../util/errors.js';
import { some } from '../../../util/lazy-list.js';
import { Options } from '../../../util/schema.js';
import { definePart } from '../../../parts/define.js';
import { samplingTokenizer, StepSplitter, withValues } from '../../../parts/shared/steps/split.js';
import { stepVerdicts } from '../../../parts/shared/steps/verdicts.js';
import { missing, scoreEach } from '../../../parts/shared/rewards/scoring.js';
import type { Completion, DetailedScore } from '../../../parts/scores.js';

const LINES = new StepSplitter({ split: 'lines' });

function check(completion: Completion, tokenizer?: Tokenizer): DetailedScore {
  const { text, problem } = completion;
  const checked = checkWorking(text, problem);
  if (!checked) return missing("the problem is not one of the lab's");
  const [right, due] = [
    checked.lines.filter(Boolean).length - checked.needless,
    Math.max(checked.steps, checked.lines.length),
  ];
  const steps = LINES.steps(completion, undefined, tokenizer);
  const values = stepVerdicts(steps, checkLabSteps(text, problem)!).map(Number);
  return { value: right / due, steps: withValues(steps, values), reason: `${right} of ${due} steps are right` };
}

export default definePart({
  seam: 'reward',
  type: 'lab-steps',
  summary:
    "Checks each line of the working on a lab problem, and ignores the gold answer. It stands in for a demo's judge. " +
    'As a step, a line scores 1 if it follows from the line before, even where it only adds 0, and otherwise 0.',
  formula: "right lines that make a move / max(the problem's steps, lines written)",
  options: Options({}),
  create: (_options, { name }) => ({
    range: [0, 1],
    async score(completions, context) {
      const tokenizer = await samplingTokenizer(context);
      return scoreEach((completion) => check(completion, tokenizer)).score(completions, context);
    },
    preflight({ problems, task }) {
      if (some(problems, (problem) => checkWorking('', problem))) return;
      throw new UserError(
        `the reward "${name}" checks only the lab's problems, and ${task.name} has none. Give it another type: judge, model, module, python or http.`,
      );
    },
  }),
});
