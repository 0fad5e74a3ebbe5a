// Asks each training prompt for an effort, drawn anew at each step.
import type { Static } from '@sinclair/typebox';
import type { Problem } from '../../../data/types.js';
import type { Random } from '../../../util/random.js';
import { Options, Type } from '../../options.js';
import { rewritePrompt } from './rewrite-prompt.js';

export const effortOption = Options(
  {
    percents: Type.Array(Type.Number({ exclusiveMinimum: 0 }), {
      minItems: 1,
      default: [20, 30, 40, 50, 60, 70, 80, 90, 100],
      description: 'Each is as likely as the others.',
    }),
    template: Type.String({
      default: '{prompt}\n\nSpend {percent}% of your usual effort.',
      description: 'Makes the last user turn from {prompt} and {percent}.',
    }),
  },
  { description: 'Draws an effort for each prompt and asks for it. Formulas read it, as a fraction, in `row.effort`.' },
);

type Effort = Static<typeof effortOption>;

export function withEffort(problem: Problem, { percents, template }: Effort, random: Random): Problem {
  const percent = random.pick(percents);
  return {
    ...problem,
    prompt: rewritePrompt(problem.prompt, template, 'percent', String(percent)),
    columns: { ...problem.columns, effort: percent / 100 },
  };
}
