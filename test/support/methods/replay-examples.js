// Made-up rollouts for the parts that replay and explore.
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { groupOf } from '../../parts/sampling.js';

export const withAdvantage = (rollout, advantage) => ({ ...rollout, advantages: rollout.tokens.map(() => advantage) });
export const throughCheckpoint = (part) => (part.state = JSON.parse(JSON.stringify(part.state)));
export const task = {
  answerCue: 'A:',
  check: (text) => ({ correct: false, extracted: /A:(.+)/.exec(text)?.[1] ?? null }),
};
export const answering = (answers, outcome = 0) =>
  groupOf(
    answers.map(() => outcome),
    (at) => {
      const text = answers[at] === null ? 'hm' : `A:${answers[at]}`;
      return { text, tokens: byteTokenizer.encode(text), finish: 'length' };
    },
  );
