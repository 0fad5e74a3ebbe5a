// What a judge is asked about a group that failed.
import { conversationOf, usualTemplate } from '../../../data/judge-prompt.js';
import type { Question } from '../judge/question.js';
import type { Rollout } from '../../seams.js';

const REQUEST = usualTemplate(
  ['question', 'attempts'],
  'Every attempt above reached a wrong answer. In two or three sentences, say what went wrong and how to do better. ' +
    'Do not give the final answer.',
);

export function feedbackQuestion(failures: readonly Rollout[], template = REQUEST): Question {
  const texts = failures.map(({ text }) => text);
  const attempts = texts.map((text, at) => `Attempt ${at + 1}:\n${text}`).join('\n\n');
  const { problem } = failures[0]!;
  return {
    template,
    material: { question: conversationOf(problem), attempts },
    facts: { answer: problem.answer ?? '' },
    standIn: (standIn) => standIn.feedback(problem, texts),
  };
}
