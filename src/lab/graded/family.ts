// Generated tasks with a difficulty setting. Each is asked in English, or tersely for a model of the lab's size.
import type { GeneratedTask, Levels } from '../../data/generated.js';
import type { Checker, Problem, ProblemList, Split, Task } from '../../data/types.js';
import { UserError } from '../../util/errors.js';
import { Random } from '../../util/random.js';
import { IN_ENGLISH, makeTask, splitAt } from '../generating.js';

const SIZES = { train: 20_000, validation: 200, test: 200 };
/** An easy level may have fewer distinct held-out problems than are wanted. */
const DRAWS_FOR_EACH_HELD_OUT = 5;
const MOST_DRAWS = 10_000;

export interface Drawn {
  /** Alone decides the split, so that a problem is on one side in any wording, order, rule and level. */
  key: string;
  /** Called only for a draw of the split that is wanted. Undefined where it has no solution. */
  pose(terse: boolean): Omit<Problem, 'id'> | undefined;
}

export interface Family {
  summary: string;
  /** The column that holds a problem's level. */
  column: string;
  levels: Levels;
  usual: Levels;
  check: Checker;
  checker: string;
  draw(level: number, random: Random): Drawn;
}

type Described = GeneratedTask & { summary: string };

function gradedTask(name: string, family: Family, terse: boolean): Described {
  function levelsOf(asked: Levels = family.usual): Levels {
    const [[low, high], [least, most]] = [asked, family.levels];
    if (low >= least && low <= high && high <= most) return asked;
    throw new UserError(
      `the difficulty of ${name} is its ${family.column}: from ${least} to ${most}, the lower first.`,
    );
  }

  function problemAt(split: Split, index: number, [low, high]: Levels): Problem {
    const level = low + (index % (high - low + 1));
    const random = new Random(family.column, split, index);
    for (let draws = 0; draws < MOST_DRAWS; draws++) {
      const drawn = family.draw(level, random);
      const posed = splitAt([2, 1, 10], 'graded split', drawn.key) === split && drawn.pose(terse);
      if (posed) return { id: `${split}-${index}`, ...posed, columns: { ...posed.columns, [family.column]: level } };
    }
    throw new UserError(`${name} has no ${split} problems at difficulty ${level}.`);
  }

  function heldOut(split: Split, levels: Levels): Problem[] {
    const distinct = new Map<Problem['prompt'], Problem>();
    for (let index = 0; distinct.size < SIZES[split] && index < DRAWS_FOR_EACH_HELD_OUT * SIZES[split]; index++) {
      const problem = problemAt(split, index, levels);
      if (!distinct.has(problem.prompt)) distinct.set(problem.prompt, problem);
    }
    return [...distinct.values()];
  }

  const { check, checker } = family;
  return {
    summary: terse ? `${family.summary}, in a few bytes for a tiny model` : family.summary,
    graded: true,
    task(asked): Task {
      const levels = levelsOf(asked);
      const train: ProblemList = { length: SIZES.train, at: (index) => problemAt('train', index, levels) };
      const bench = asked ? `${name}@${[...new Set(asked)].join('-')}` : name;
      return makeTask(
        (split) => heldOut(split, levels),
        { ...(!terse && IN_ENGLISH), name, train, check, checker },
        { name: bench, temperature: terse ? 1 : 0, maxTokens: terse ? 96 : 512, facets: [family.column] },
      );
    },
  };
}

/** `name` in English, and `lab-<name>` tersely. */
export function gradedTasks<Name extends string>(name: Name, family: Family) {
  const both = { [name]: gradedTask(name, family, false), [`lab-${name}`]: gradedTask(`lab-${name}`, family, true) };
  return both as Record<Name | `lab-${Name}`, Described>;
}
