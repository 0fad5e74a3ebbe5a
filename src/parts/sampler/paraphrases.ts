import { taskOf } from '../../data/mix.js';
import type { Problem, Task } from '../../data/types.js';
import { range } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { definePart, Options } from '../define.js';
import type { Sampler } from '../seams.js';
import { Deck } from '../shared/picking/deck.js';
import type { DeckState } from '../shared/picking/deck.js';
import { requireRollouts } from '../shared/preflight.js';

const PART = 'the sampler "paraphrases"';

const paraphraseOf = (problem: Problem, task: Task): Problem['prompt'] | undefined =>
  problem.paraphrase ?? taskOf(task, problem).paraphraseOf?.(problem);

export default definePart({
  seam: 'sampler',
  type: 'paraphrases',
  summary:
    'As `shuffle`, but asks each problem twice, as two groups: as it stands, and in the words of ' +
    '`dataset.fields.paraphrase`. A pair counts as two of `rollout.prompts`.',
  options: Options({}),
  blind: true,
  create(_options, context) {
    const deck = new Deck(context.seed);
    const sampler: Sampler & { state: DeckState } = {
      state: { drawn: 0 },
      preflight(setting) {
        const { problems, task, tokenizer, contextLength } = setting;
        const { prompts, max_prompt_tokens: longest } = requireRollouts(setting, PART);
        if (prompts % 2 === 1) throw new UserError(`${PART} asks in pairs, so rollout.prompts must be even.`);
        const limit = Math.min(longest, contextLength - 1);
        let lacking = 0;
        for (let index = 0; index < problems.length; index++) {
          const problem = problems.at(index)!;
          if (problem.paraphrase === undefined) lacking += Number(!taskOf(task, problem).paraphraseOf);
          else if (tokenizer.encodePrompt(problem.paraphrase).length > limit)
            throw new UserError(`the paraphrase of problem ${problem.id} is over the limit of ${limit} tokens.`);
        }
        if (lacking === problems.length) {
          throw new UserError(
            `${PART} needs each question in other words, and ${task.name} has none. Name their column in dataset.fields.paraphrase.`,
          );
        }
        if (lacking > 0) context.warn(`${lacking} problems have no paraphrase, and are asked twice in the same words.`);
      },
      pick: (count, problems) =>
        range(Math.ceil(count / 2)).flatMap(() => new Array<number>(2).fill(deck.deal(sampler.state, problems))),
      pose: (problem, position, { task }) =>
        position % 2 === 0 ? problem : { ...problem, prompt: paraphraseOf(problem, task) ?? problem.prompt },
    };
    return sampler;
  },
});
