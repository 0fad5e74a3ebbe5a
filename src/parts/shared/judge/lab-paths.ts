// What a program can say of an episode of lab-facts, where an LLM would be asked. It reads only the transcript.
import { declaredWord, PLANS, questionIn } from '../../../data/lab-facts.js';
import { callsOf } from '../episode/counts.js';
import type { Completion } from '../../scores.js';
import type { PathCounts } from './modes/path.js';

/** The words that its calls led to, hop by hop from the problem's own. */
function progressOf(completion: Completion): { hops: number; reached: string[] } | undefined {
  const question = questionIn(completion.problem);
  if (!question) return undefined;
  const answered = callsOf(completion).filter(({ failed }) => !failed);
  // A question to another model has the word last.
  const pointers = new Map(
    answered.map((call) => [String(Object.values(call.arguments!)[0]).split(' ').at(-1), call.text]),
  );
  const reached: string[] = [];
  for (let word = pointers.get(question.word); word && reached.length < question.hops; word = pointers.get(word))
    reached.push(word);
  return { hops: question.hops, reached };
}

/** A plan such as `plan two` gives a number of hops, and is half as good if that is wrong. */
export function pathOf(completion: Completion): PathCounts | undefined {
  const progress = progressOf(completion);
  if (!progress) return undefined;
  const [planned, covered] = [PLANS.findIndex((plan) => completion.text.startsWith(plan)) + 1, progress.reached.length];
  const plan = planned === 0 ? 0 : planned === progress.hops ? 1 : 0.5;
  return { plan, planned, executed: Math.min(planned, covered), covered };
}

/** An answer is as accurate as it is far along the chain, and the reasoning as sound as its calls were useful. */
export function partialCreditOf(completion: Completion): { accuracy: number; reasoning: number } | undefined {
  const progress = progressOf(completion);
  if (!progress) return undefined;
  const { hops, reached } = progress;
  return {
    accuracy: (reached.indexOf(declaredWord(completion.text) ?? '') + 1) / hops,
    reasoning: Math.min(1, reached.length / Math.max(1, callsOf(completion).length)),
  };
}
