import { taskOf } from '../../data/mix.js';
import { tokensWithin } from '../../model/token-text.js';
import { mean } from '../../util/numbers.js';
import { definePart, Options, Type } from '../define.js';
import { ownValues } from '../shared/batch/response-mask.js';
import { findCue } from '../shared/rewards/forced-answer.js';
import { inTraining } from '../shared/rewards/training.js';

const meanOrZero = (values: readonly number[]): number => (values.length > 0 ? mean(values) : 0);

export default definePart({
  seam: 'reward',
  type: 'phase-entropy',
  summary:
    "How far the generator's mean entropy while thinking exceeds that while answering. The boundary belongs to neither " +
    'phase, and a completion without one is all thinking. Give it a negative weight. Only in training.',
  formula: 'max(0, H thinking − alpha * H answering)',
  source: 'PEAR: Phase Entropy Aware Reward for Efficient Reasoning (2025)',
  options: Options({
    alpha: Type.Number({ default: 1, description: "The weight of the answer's entropy." }),
    boundary: Type.Optional(
      Type.String({
        pattern: '\\S',
        description:
          "Ends the thinking. By default `</think>`, or in a completion with no such tags the task's answer cue.",
      }),
    ),
  }),
  onHeldOut: false,
  create: ({ alpha, boundary }, { name }) => ({
    range: [0, Infinity],
    async score(completions, context) {
      const { rollouts, task } = inTraining(name, completions, context);
      const { tokenizer } = await context.model('policy');
      return rollouts.map(({ text, tokens, entropies, written, problem }) => {
        const mark = boundary ?? (/<\/?think>/.test(text) ? '</think>' : taskOf(task, problem).answerCue);
        const found = findCue(tokenizer.decode(tokens), mark);
        // A token that holds any of the boundary is left out.
        const between = (start: number, end?: number): number =>
          meanOrZero(ownValues(entropies.slice(start, end), { written: written?.slice(start, end) }));
        const thinking = between(0, found && tokensWithin(tokenizer, tokens, found.start));
        const answering = found ? between(tokensWithin(tokenizer, tokens, found.end - 1) + 1) : 0;
        return {
          value: Math.max(0, thinking - alpha * answering),
          reason: `${thinking.toFixed(3)} nats thinking, ${answering.toFixed(3)} answering`,
        };
      });
    },
  }),
});
