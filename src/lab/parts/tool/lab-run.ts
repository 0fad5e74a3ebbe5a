import { compile, LAB_INPUTS } from '../../code/language.js';
import { Options } from '../../../util/schema.js';
import { definePart } from '../../../parts/define.js';

export default definePart({
  seam: 'tool',
  type: 'lab-run',
  summary: "The function `run`, which gives the values at 0 to 5 of a program in the lab's language.",
  options: Options({}),
  create: () => ({
    functions: [
      {
        name: 'run',
        description: 'Gives the values of an expression of x, for x from 0 to 5.',
        parameters: { type: 'object', properties: { code: { type: 'string' } }, required: ['code'] },
        call({ code }) {
          const compiled = compile(code as string);
          return compiled ? LAB_INPUTS.map((x) => compiled(Number(x))).join('') : { text: 'error', failed: true };
        },
      },
    ],
  }),
});
