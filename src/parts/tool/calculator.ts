import { UserError } from '../../util/errors.js';
import { parseFormula } from '../../util/formula.js';
import { definePart, Options } from '../define.js';
import { oneText } from '../shared/episode/protocol.js';
import type { ToolResult } from '../shared/episode/types.js';

const CONSTANTS: Record<string, number> = { pi: Math.PI, e: Math.E };
const SIGNS: Record<string, string> = { '×': '*', '·': '*', '÷': '/', '−': '-' };
/** A double holds this many for certain, so 0.1 + 0.2 comes out as 0.3. */
const DIGITS = 15;

const failure = (why: string): ToolResult => ({ text: `Error: ${why}`, failed: true });

export function calculate(written: string): ToolResult {
  let expression = written.replace(/[×·÷−]/g, (sign) => SIGNS[sign]!).replace(/=\s*$/, '');
  // Beside a function, a comma may part its arguments.
  if (!/[a-z]\s*\(/i.test(expression)) expression = expression.replace(/(?<=\d),(?=\d{3}\b)/g, '');
  if (/[<>=!&|'"]/.test(expression)) return failure('give one arithmetic expression.');
  try {
    const value = parseFormula(expression, Object.keys(CONSTANTS)).number({ lookup: (name) => CONSTANTS[name]! });
    if (value === null) return failure('it has no finite value.');
    if (Number.isSafeInteger(value)) return { text: String(value) };
    // Digits that a double does not hold must not pass for exact ones.
    return { text: Number.isInteger(value) ? value.toPrecision(DIGITS) : String(Number(value.toPrecision(DIGITS))) };
  } catch (error) {
    if (error instanceof UserError) return failure(error.problem);
    throw error;
  }
}

export default definePart({
  seam: 'tool',
  type: 'calculator',
  summary: 'Works out an arithmetic expression to 15 digits. It is parsed, never run. Its `name` is its tag.',
  options: Options({}),
  create: (_, { name }) => ({
    functions: [
      {
        name,
        description: 'Works out an arithmetic expression with + - * / ^, brackets and functions such as sqrt.',
        parameters: oneText('expression', 'Such as (12 + 7) * 3.'),
        call: ({ expression }) => calculate(expression as string),
      },
    ],
  }),
});
