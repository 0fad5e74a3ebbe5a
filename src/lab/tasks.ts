// Every generated task. data/generated.ts has their names, and the type checker holds the two alike.
import type { GeneratedTasks } from '../data/generated.js';
import { labCalculatorTask } from './calculator.js';
import { labCallsTask } from './calls.js';
import { labHardFlawedTask, labHardTask } from './chains/hard.js';
import { labTask } from './chains/task.js';
import { labConfidentTask, labShownTask, labSolvedTask } from './chains/variants.js';
import { labVerdictsTask } from './chains/verdicts.js';
import { labCodeLessonsTask } from './code/lessons.js';
import { labCodeTask } from './code/task.js';
import { labFactsMixedTask, labFactsTask } from './facts/task.js';
import { composed } from './graded/composed.js';
import { countdown } from './graded/countdown.js';
import { gradedTasks } from './graded/family.js';
import { guessing } from './graded/guessing.js';
import { points } from './graded/points.js';
import { wordProblemsTask } from './word-problems.js';

export const TASKS: GeneratedTasks = {
  lab: { task: labTask, summary: 'The lab: generated chains of additions and subtractions' },
  'lab-solved': { task: labSolvedTask },
  'lab-shown': { task: labShownTask },
  'lab-confident': {
    task: labConfidentTask,
    summary: "The lab's problems, with completions that end on a stated confidence",
  },
  'lab-hard': { task: labHardTask, summary: 'The harder lab: longer chains, with flawless reference solutions' },
  'lab-hard-flawed': { task: labHardFlawedTask },
  'lab-verdicts': { task: labVerdictsTask, summary: "Completions to the lab's problems, to be scored or compared" },
  'lab-facts': {
    task: () => labFactsTask('lookup'),
    summary: 'Facts that change with every episode, to be searched for in one or two hops',
  },
  'lab-routing': {
    task: () => labFactsTask('routing'),
    summary: 'Facts that change with every episode, to be asked of a cheap model or a dear one',
  },
  'lab-facts-mixed': { task: labFactsMixedTask },
  'lab-calculator': {
    task: labCalculatorTask,
    summary: 'Products of whole numbers, for a tiny model with a calculator',
  },
  'lab-calls': { task: labCallsTask, summary: 'Terse requests, each for one written-out tool call' },
  'lab-code': {
    task: () => labCodeTask('?'),
    summary: "Small functions, to be written in the lab's language from their values",
  },
  'lab-code-tool': {
    task: () => labCodeTask('!'),
    summary: 'The same functions, for a tiny model that may run its program',
  },
  'lab-code-lessons': { task: labCodeLessonsTask },
  'word-problems': {
    task: wordProblemsTask,
    summary: 'Generated one-step word problems, within reach of a 135M model',
  },
  ...gradedTasks('countdown', countdown),
  ...gradedTasks('points', points(false)),
  ...gradedTasks('points-ranked', points(true)),
  ...gradedTasks('composed', composed),
  ...gradedTasks('guessing', guessing),
};
