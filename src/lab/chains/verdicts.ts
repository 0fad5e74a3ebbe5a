// Teaches the lab's model to score a completion and to compare two, while it goes on solving problems.
import type { Problem, Task } from '../../data/types.js';
import type { Verdict } from '../../grade/types.js';
import { range } from '../../util/collections.js';
import { mapped, toArray } from '../../util/lazy-list.js';
import { deriveSeed, Random } from '../../util/random.js';
import { makeTask, sampleText } from '../generating.js';
import { checked, pointsFor } from './critique.js';
import { labTask } from './task.js';

/** Out of each ten. The lab's own demonstrations keep the model a policy too. */
const SHARES = { solve: 1, score: 5, pair: 4 };
const FORMS = Object.entries(SHARES).flatMap(([form, count]) => range(count).map(() => form as keyof typeof SHARES));

/** The prompts are `{question}{response}#` and `{question}{response_a}|{response_b}>`. */
function posed(problem: Problem, form: keyof typeof SHARES, lab: Task): Problem {
  if (form === 'solve') return problem;
  const { chosen, rejected } = lab.preferenceOf!(problem);
  const ask = (completions: string[], answer: string, kind: string): Problem => ({
    id: problem.id,
    prompt: `${problem.prompt as string}${completions.join('|')}${form === 'score' ? '#' : '>'}`,
    answer,
    // Just one of a pair is right, so checking the second settles it.
    completion: checked(completions.at(-1)!, problem, answer),
    columns: { form: `${form} of ${kind}` },
  });
  if (form === 'score') {
    const completion = problem.completion!;
    const [right, works] = [lab.check!(completion, problem, 'strict').correct, completion.includes('=')];
    return ask(
      [completion],
      String(pointsFor(completion, problem)),
      `a ${right ? 'right' : 'wrong'} ${works ? 'working' : 'guess'}`,
    );
  }
  const kind = rejected.includes('=') ? 'two workings' : 'a working and a guess';
  return new Random('lab verdict', problem.id).uniform() < 0.5
    ? ask([chosen, rejected], 'A', kind)
    : ask([rejected, chosen], 'B', kind);
}

function check(completion: string, { answer }: Problem): Verdict {
  const extracted = /(?:\[\[(\w)\]\]|A:(\d+))$/.exec(completion)?.slice(1).find(Boolean) ?? null;
  if (extracted === null) return { correct: false, extracted, reason: 'no verdict on the last line' };
  return { correct: extracted === answer, extracted, reason: extracted === answer ? 'equal' : 'a different verdict' };
}

export function labVerdictsTask(): Task {
  const lab = labTask();
  const train = mapped(lab.train, (problem, index) => posed(problem, FORMS[index % FORMS.length]!, lab));
  const [name, { solutionTemplate, standIn }] = ['lab-verdicts', lab];
  const fingerprint = `${name}-${deriveSeed(lab.fingerprint, sampleText(train))}`;
  return makeTask(
    (split) => toArray(lab[split]).map((problem, index) => posed(problem, index % 2 ? 'pair' : 'score', lab)),
    { name, fingerprint, train, check, checker: name, solutionTemplate, standIn },
    { maxTokens: 64, temperature: 0, facets: ['form'] },
  );
}
