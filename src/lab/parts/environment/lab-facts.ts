import { chainOf, declaredWord } from '../../facts/world.js';
import { UserError } from '../../../util/errors.js';
import { definePart } from '../../../parts/define.js';
import answer from '../../../parts/environment/answer.js';

export default definePart({
  seam: 'environment',
  type: 'lab-facts',
  summary:
    'The environment `answer`, which also knows the facts of each episode of the tasks lab-facts and lab-routing.',
  options: answer.options,
  async create({ tag, reminder = tag && '?' }, part) {
    const plain = await answer.create({ tag, reminder }, part);
    return {
      stops: plain.stops,
      async reset(context) {
        const target = chainOf(context.problem, context.seed)?.at(-1);
        if (!target) throw new UserError('the environment lab-facts plays only the tasks lab-facts and lab-routing.');
        const episode = (await plain.reset(context))!;
        return {
          step: async (text, calls) => ({
            ...(await episode.step(text, calls)),
            success: declaredWord(text) === target,
          }),
        };
      },
    };
  },
});
