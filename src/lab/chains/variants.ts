// The lab's problems with other demonstrations, for the demos of methods that need them.
import { fillTemplate } from '../../data/template.js';
import type { Checker, Problem, Split, Task } from '../../data/types.js';
import { mapped } from '../../util/lazy-list.js';
import { deriveSeed, Random, uniformAt } from '../../util/random.js';
import { sampleText } from '../generating.js';
import { chainIn, workThrough } from './chain.js';
import { labTask } from './task.js';

const SHOWN_A_SOLUTION = 0.5;
const SHOWN_ONLY_THE_ANSWER = 0.25;
const STATED = ['0.1', '0.3', '0.5', '0.7', '0.9'];

const workedSolution = ({ prompt }: Problem): string => workThrough(chainIn(prompt as string));

function variant(name: string, splits: readonly Split[], change: (problem: Problem, lab: Task) => Problem): Task {
  const lab = labTask();
  const task = { ...lab, name };
  for (const split of splits) task[split] = mapped(lab[split], (problem) => change(problem, lab));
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

const pastConfidence =
  (check: Checker): Checker =>
  (completion, problem, extraction) =>
    check(completion.replace(/\nConfidence:.*$/s, ''), problem, extraction);

function stating(problem: Problem): Problem {
  const stated = new Random('lab confidence', problem.id).pick(STATED);
  return { ...problem, completion: `${problem.completion}\nConfidence: ${stated}` };
}

/** Completions end on a stated confidence, which in the demonstrations says nothing about the answer. */
export function labConfidentTask(): Task {
  const lab = labTask();
  const checked = { check: pastConfidence(lab.check!), checker: 'lab-confident' };
  return {
    ...lab,
    name: 'lab-confident',
    fingerprint: `lab-confident-${deriveSeed(lab.fingerprint, stating(lab.train.at(0)!).completion!, ...STATED)}`,
    train: mapped(lab.train, stating),
    validation: lab.bench!('validation').problems.map(stating),
    ...checked,
    checkSteps: undefined,
    bench(split) {
      const bench = lab.bench!(split);
      return { ...bench, ...checked, name: bench.name.replace('lab', 'lab-confident'), maxTokens: 80 };
    },
  };
}
