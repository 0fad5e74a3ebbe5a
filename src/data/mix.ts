// Several named, weighted sources as one task.
import { noAnswer } from '../grade/types.js';
import { hashValue } from '../util/hash.js';
import { sum } from '../util/numbers.js';
import { bySplit } from './split.js';
import type { MixPart, Problem, ProblemList, Split, Task } from './types.js';

/** The task that a problem comes from, with its own checker, answer cue and templates. */
export const taskOf = (task: Task, { dataset }: Problem): Task =>
  task.parts?.find(({ name }) => name === dataset)?.task ?? task;

/** The parts of a mix, or else the task itself. */
export const tasksIn = (task: Task): Task[] => task.parts?.map((part) => part.task) ?? [task];

/** One part after another. */
function joined(parts: readonly MixPart[], split: Split): ProblemList {
  return {
    length: sum(parts.map(({ task }) => task[split].length)),
    at(index) {
      for (const { name, task } of parts) {
        const problem = index < task[split].length ? task[split].at(index)! : undefined;
        if (problem) return { ...problem, id: `${name}/${problem.id}`, dataset: name };
        index -= task[split].length;
      }
      return undefined;
    },
  };
}

export function mixTasks(parts: readonly MixPart[]): Task {
  const { answerCue, stepSeparator, hintTemplate, solutionTemplate } = parts[0]!.task;
  const check: Task['check'] = (completion, problem, extraction) =>
    taskOf(mixed, problem).check?.(completion, problem, extraction) ?? noAnswer('its part has no checker');
  const mixed: Task = {
    name: `the mix of ${parts.map(({ name }) => name).join(', ')}`,
    fingerprint: hashValue(parts.map(({ name, weight, task }) => [name, weight, task.fingerprint])),
    ...bySplit((split) => joined(parts, split)),
    rows: sum(parts.map(({ task }) => task.rows)),
    rejected: parts.flatMap(({ name, task }) =>
      task.rejected.map((row) => ({ ...row, id: `${name}/${row.id}`, reason: `in ${name}, ${row.reason}` })),
    ),
    unusedColumns: parts.flatMap(({ name, task }) => (task.unusedColumns ?? []).map((column) => `${name}/${column}`)),
    check: parts.some(({ task }) => task.check) ? check : null,
    checker: [...new Set(parts.map(({ task }) => task.checker))].join(', '),
    answerCue,
    stepSeparator,
    hintTemplate,
    solutionTemplate,
    standIn: parts.find(({ task }) => task.standIn)?.task.standIn,
    parts,
  };
  return mixed;
}
