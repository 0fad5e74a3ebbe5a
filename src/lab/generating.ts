// What the generated tasks share.
import type { Bench, HeldOutSplit, Problem, ProblemList, Split, Task } from '../data/types.js';
import { range } from '../util/collections.js';
import { deriveSeed } from '../util/random.js';
import type { KeyPart } from '../util/random.js';

/** The split of a key, where of each `total` keys about `test` and `validation` are held out. */
export function splitAt([test, validation, total]: [number, number, number], ...key: KeyPart[]): Split {
  const bucket = deriveSeed(...key) % total;
  return bucket < test ? 'test' : bucket < test + validation ? 'validation' : 'train';
}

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

type Usual = 'fingerprint' | 'rows' | 'rejected' | 'answerCue' | 'stepSeparator' | 'hintTemplate';
type Own = Omit<Task, HeldOutSplit | Usual> & Partial<Task> & Pick<Bench, 'check'>;

/** For a task that is put in English. */
export const IN_ENGLISH = { answerCue: 'The answer is', hintTemplate: '{prompt}\nA solution begins:\n{hint}' };

/** By default, as a tiny model reads and writes: bare prompts, and a last line such as `A:12`. `asked` is for its benches. */
export function makeTask(
  problemsOf: (split: HeldOutSplit) => Problem[],
  own: Own,
  asked: Pick<Bench, 'maxTokens'> & Partial<Bench>,
): Task {
  const heldOut = { validation: problemsOf('validation'), test: problemsOf('test') };
  const { name = own.name } = asked;
  return {
    ...heldOut,
    fingerprint: own.fingerprint ?? `${own.name}-${deriveSeed(own.train.length, sampleText(own.train))}`,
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
