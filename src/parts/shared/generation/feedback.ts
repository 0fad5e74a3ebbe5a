// What a judge is asked about a group that failed.
import { conversationOf, usualTemplate } from '../../../data/judge-prompt.js';
import { checkWorking } from '../../../data/lab-working.js';
import { chainIn, signed } from '../../../data/lab.js';
import { greatest } from '../../../util/numbers.js';
import type { Question } from '../judge/question.js';
import type { Rollout } from '../../seams.js';

const REQUEST = usualTemplate(
  ['question', 'attempts'],
  'Every attempt above reached a wrong answer. In two or three sentences, say what went wrong and how to do better. ' +
    'Do not give the final answer.',
);

/** The lab's model reads no prose, so its feedback is the working up to the best attempt's first mistake, put right. */
function labFeedback(failures: readonly Rollout[]): string | undefined {
  const { problem } = failures[0]!;
  if (!checkWorking('', problem)) return undefined;
  const soundSteps = failures.map(({ text }) => {
    const { lines } = checkWorking(text, problem)!;
    const sound = text
      .split('\n')
      .filter((line) => line.trim())
      .slice(0, [...lines, false].indexOf(false));
    return sound.filter((line) => !/[+-]0=/.test(line)).length;
  });
  const { start, moves } = chainIn(/(\d+(?:[+-]\d)+)\?/.exec(problem.prompt as string)![1]!);
  let value = start;
  return moves
    .slice(0, greatest(soundSteps) + 1)
    .map((move) => `${value}${signed(move)}=${(value += move)}`)
    .join('\n');
}

export function feedbackQuestion(failures: readonly Rollout[], template = REQUEST): Question {
  const attempts = failures.map(({ text }, at) => `Attempt ${at + 1}:\n${text}`).join('\n\n');
  const { problem } = failures[0]!;
  return {
    template,
    material: { question: conversationOf(problem), attempts },
    facts: { answer: problem.answer ?? '' },
    standIn: () => labFeedback(failures),
  };
}
