import { UserError } from '../../util/errors.js';
import { definePart, Options, Type } from '../define.js';

export default definePart({
  seam: 'environment',
  type: 'answer',
  summary: 'Lets the policy call tools until it answers. It is the default where a recipe has `tools`.',
  options: Options({
    tag: Type.Optional(
      Type.String({
        pattern: '^[\\w-]+$',
        examples: ['answer'],
        description: 'An answer is what closes this tag. By default, it is any turn that calls no tool.',
      }),
    ),
    reminder: Type.Optional(
      Type.String({
        minLength: 1,
        description: 'With `tag`: the completion to a turn that neither calls nor answers.',
      }),
    ),
  }),
  create({ tag, reminder }) {
    if (tag === undefined && reminder !== undefined) throw new UserError('a reminder needs a tag, such as answer.');
    if (tag === undefined) return { reset: () => ({ step: () => ({}) }) };
    const closing = `</${tag}>`;
    const observation =
      reminder ?? `That was neither a call nor an answer. Give the answer between <${tag}> and ${closing}.`;
    return {
      stops: [closing],
      reset: () => ({
        step: (text, calls) =>
          text.includes(closing) ? { done: true } : calls.length > 0 ? {} : { observation, warning: true },
      }),
    };
  },
});
