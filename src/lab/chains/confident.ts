// The lab with replies that end on a stated confidence, which in the demonstrations says nothing about the answer.
import { deriveSeed, Random } from '../../util/random.js';
import { labTask } from './task.js';
import type { Checker, Problem, Task } from '../../data/types.js';

const STATED = ['0.1', '0.3', '0.5', '0.7', '0.9'];

const pastConfidence =
  (check: Checker): Checker =>
  (reply, problem, extraction) =>
    check(reply.replace(/\nConfidence:.*$/s, ''), problem, extraction);

function stating(problem: Problem): Problem {
  const stated = new Random('lab confidence', problem.id).pick(STATED);
  return { ...problem, completion: `${problem.completion}\nConfidence: ${stated}` };
}

export function labConfidentTask(): Task {
  const lab = labTask();
  const checked = { check: pastConfidence(lab.check!), checker: 'lab-confident' };
  return {
    ...lab,
    name: 'lab-confident',
    fingerprint: `lab-confident-${deriveSeed(lab.fingerprint, stating(lab.train.at(0)!).completion!, ...STATED)}`,
    train: { length: lab.train.length, at: (index) => stating(lab.train.at(index)!) },
    validation: lab.bench!('validation').problems.map(stating),
    ...checked,
    checkSteps: undefined,
    bench(split) {
      const bench = lab.bench!(split);
      return { ...bench, ...checked, name: bench.name.replace('lab', 'lab-confident'), maxTokens: 80 };
    },
  };
}
