// What exact checkers say where an LLM would be asked. They read the transcript, and of the criteria only their own.
import type { Judged, StandIn } from '../data/types.js';
import { greatest } from '../util/numbers.js';
import { chainIn, workThrough } from './chains/chain.js';
import { checkWorking } from './chains/working.js';
import type { CheckedWorking } from './chains/working.js';
import { adviceOn, declaredWord, lookUp, PLANS, questionIn } from './facts/world.js';

const isSound = ({ lines }: CheckedWorking): boolean => lines.length > 0 && lines.every(Boolean);

/** The checklist that it writes, and the only items that it can answer. */
const ITEMS = new Map<string, (working: CheckedWorking) => boolean>([
  ['Does it show its working?', ({ lines }) => lines.length > 0],
  ['Is every line of the working right?', isSound],
  ['Does it make every move of the question?', ({ lines, needless, steps }) => lines.length - needless >= steps],
  ['Is it free of needless lines?', ({ lines, steps }) => lines.length <= steps],
  ['Does the answer follow from the working?', ({ concludes }) => concludes === true],
]);

function opinion<T>({ text, problem }: Judged, of: (working: CheckedWorking) => T): T | undefined {
  const working = checkWorking(text, problem);
  return working && of(working);
}

/** The share of the steps that are right, the answer's line being one of them. */
const quality = (judged: Judged): number | undefined =>
  opinion(judged, ({ lines, needless, steps, concludes }) => {
    const right = lines.filter(Boolean).length - needless + Number(concludes === true);
    return right / (Math.max(steps, lines.length) + 1);
  });

/** The words that an episode's calls led to, hop by hop from the problem's own. */
function progressOf(...[{ problem }, calls]: Parameters<StandIn['path']>) {
  const question = questionIn(problem);
  if (!question) return undefined;
  const answered = calls.filter(({ failed }) => !failed);
  // A question to another model has the word last.
  const pointers = new Map(
    answered.map((call) => [String(Object.values(call.arguments!)[0]).split(' ').at(-1), call.text]),
  );
  const reached: string[] = [];
  for (let word = pointers.get(question.word); word && reached.length < question.hops; word = pointers.get(word))
    reached.push(word);
  return { hops: question.hops, reached };
}

export const standIn: StandIn = {
  quality,
  approval: (judged) => opinion(judged, (working) => Number(isSound(working) && working.concludes === true)),
  preference(first, second) {
    const [a, b] = [quality(first), quality(second)];
    return a === undefined || b === undefined ? undefined : (1 + Math.sign(a - b)) / 2;
  },
  meets(judged, item) {
    const test = ITEMS.get(item);
    return test && opinion(judged, (working) => Number(test(working)));
  },
  criteria: (problem) => opinion({ problem, text: '' }, () => [...ITEMS.keys()]),
  faults: (judged) =>
    opinion(judged, ({ lines, concludes }) =>
      [...judged.text.matchAll(/[^\n]+/g)]
        .filter(([line]) => line.trim())
        .filter((_, at) => !(lines[at] ?? concludes))
        .map(({ 0: line, index: start }) => ({ line, start })),
    ),
  // It reads off the last result. Shown the question, it sees that a working is unfinished, and solves it.
  conclusion: (judged, seesQuestion) =>
    opinion(judged, ({ lines, needless, steps }) => {
      const solves = seesQuestion && lines.length - needless < steps;
      return (solves ? judged.problem.answer : /=(\d+)\s*$/.exec(judged.text)?.[1]) ?? 'none';
    }),
  // The lab's model reads no prose, so this is the working up to the best attempt's first mistake, put right.
  feedback(problem, failures) {
    if (!checkWorking('', problem)) return undefined;
    const soundSteps = failures.map((text) => {
      const sound = [...checkWorking(text, problem)!.lines, false].indexOf(false);
      const lines = text.split('\n').filter((line) => line.trim());
      return lines.slice(0, sound).filter((line) => !/[+-]0=/.test(line)).length;
    });
    const chain = chainIn(/(\d+(?:[+-]\d)+)\?/.exec(problem.prompt as string)![1]!);
    const working = workThrough(chain).split('\n').slice(0, -1);
    return working.slice(0, greatest(soundSteps) + 1).join('\n');
  },
  // A plan such as `plan two` gives a number of hops, and is half as good if that is wrong.
  path(judged, calls) {
    const progress = progressOf(judged, calls);
    if (!progress) return undefined;
    const [planned, covered] = [PLANS.findIndex((plan) => judged.text.startsWith(plan)) + 1, progress.reached.length];
    const plan = planned === 0 ? 0 : planned === progress.hops ? 1 : 0.5;
    return { plan, planned, executed: Math.min(planned, covered), covered };
  },
  // An answer is as accurate as it is far along the chain, and the reasoning as sound as its calls were useful.
  partialCredit(judged, calls) {
    const progress = progressOf(judged, calls);
    return (
      progress && {
        accuracy: (progress.reached.indexOf(declaredWord(judged.text) ?? '') + 1) / progress.hops,
        reasoning: Math.min(1, progress.reached.length / Math.max(1, calls.length)),
      }
    );
  },
  advice: adviceOn,
  search: lookUp,
};
