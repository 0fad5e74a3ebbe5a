// The lab's problems with other demonstrations, for the demos of methods that need them.
import { deriveSeed, uniformAt } from '../../util/random.js';
import { sampleText } from '../generating.js';
import { chainIn, workThrough } from './chain.js';
import { labTask } from './task.js';
import { fillTemplate } from '../../data/template.js';
import type { Problem, ProblemList, Task } from '../../data/types.js';

const SHOWN_A_SOLUTION = 0.5;
const SHOWN_ONLY_THE_ANSWER = 0.25;

const workedSolution = ({ prompt }: Problem): string => workThrough(chainIn(prompt as string));

function variant(
  name: string,
  splits: readonly ('train' | 'validation')[],
  change: (problem: Problem, lab: Task) => Problem,
): Task {
  const lab = labTask();
  const changed = (problems: ProblemList): ProblemList => ({
    length: problems.length,
    at: (index) => (index < problems.length ? change(problems.at(index)!, lab) : undefined),
  });
  const task = { ...lab, name };
  for (const split of splits) task[split] = changed(lab[split]);

  return { ...task, fingerprint: `${name}-${deriveSeed(lab.fingerprint, sampleText(task.train))}` };
}

/** Every reference solution shows its work, with no slip. */
export const labSolvedTask = (): Task =>
  variant('lab-solved', ['train', 'validation'], (problem) => ({
    ...problem,
    completion: workedSolution(problem),
  }));

/** Half the training prompts show a right solution, and the demonstration repeats it. The rest are the lab's own. */
export const labShownTask = (): Task =>
  variant('lab-shown', ['train'], (problem, lab) => {
    if (uniformAt('shown', problem.id) >= SHOWN_A_SOLUTION) return problem;
    const brief = uniformAt('brief', problem.id) < SHOWN_ONLY_THE_ANSWER;
    const solution = brief ? `${lab.answerCue}${problem.answer}` : workedSolution(problem);
    const prompt = fillTemplate(lab.solutionTemplate!, (key) =>
      key === 'solution' ? solution : (problem.prompt as string),
    );
    return { ...problem, prompt, completion: solution };
  });
