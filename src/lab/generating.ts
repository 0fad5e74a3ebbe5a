// What the generated tasks share.
import { range } from '../util/collections.js';
import type { Bench, Problem, ProblemList, Task } from '../data/types.js';

export type HeldOut = 'validation' | 'test';
export type Split = 'train' | HeldOut;

/** The first `count` that `draw` gives, but for repeated prompts. */
export function distinctProblems(count: number, draw: (index: number) => Problem): Problem[] {
  const distinct = new Map<Problem['prompt'], Problem>();
  for (let index = 0; distinct.size < count; index++) {
    const problem = draw(index);
    distinct.set(problem.prompt, problem);
  }
  return [...distinct.values()];
}

/** For a fingerprint. It stands in for the generator's source, so that a change to that outdates cached stages. */
export const sampleText = (train: ProblemList): string => JSON.stringify(range(100).map((index) => train.at(index)));

type Usual = 'rows' | 'rejected' | 'answerCue' | 'stepSeparator' | 'hintTemplate';
type Own = Omit<Task, HeldOut | Usual> & Partial<Task> & Pick<Bench, 'check'>;

/** For a task that is put in English. */
export const IN_ENGLISH = { answerCue: 'The answer is', hintTemplate: '{prompt}\nA solution begins:\n{hint}' };

/** By default, as a tiny model reads and writes: bare prompts, and a last line such as `A:12`. `asked` is for its benches. */
export function makeTask(
  problemsOf: (split: HeldOut) => Problem[],
  own: Own,
  asked: Pick<Bench, 'maxTokens'> & Partial<Bench>,
): Task {
  const heldOut = { validation: problemsOf('validation'), test: problemsOf('test') };
  const { name = own.name } = asked;
  return {
    ...heldOut,
    rows: own.train.length,
    rejected: [],
    answerCue: 'A:',
    stepSeparator: '\n',
    hintTemplate: '{prompt}{hint}',
    ...own,
    bench: (split) => ({
      ...{ rejected: [], template: '{prompt}', temperature: 1, samples: 1, facets: [], ...asked },
      name: split === 'test' ? name : `${name}:validation`,
      problems: heldOut[split],
      check: own.check,
      checker: own.checker,
    }),
  };
}
