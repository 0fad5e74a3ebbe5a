import { checkExpression } from '../../grade/expression.js';
import { range } from '../../util/collections.js';
import { anyExpression, EXPRESSION_RULES, given, referenceCompletion } from './arithmetic.js';
import type { Family } from './family.js';

const LARGEST = { number: 20, target: 100 };

export const countdown: Family = {
  summary: 'Generated Countdown: make a target from some numbers',
  column: 'count',
  levels: [2, 6],
  usual: [3, 4],
  check: checkExpression,
  checker: 'expression',
  draw(count, random) {
    const numbers = range(count).map(() => random.integer(1, LARGEST.number));
    return {
      key: `countdown ${numbers.toSorted((a, b) => a - b).join()}`,
      pose(terse) {
        const solution = anyExpression(numbers.map(given), random);
        const target = solution.value;
        if (target > LARGEST.target) return undefined;
        return {
          prompt: terse
            ? `${numbers.join(' ')}>${target}?`
            : `Make ${target} from the numbers ${numbers.join(', ')}. ${EXPRESSION_RULES}`,
          answer: solution.text,
          completion: referenceCompletion(solution, terse),
          columns: { numbers, target },
        };
      },
    };
  },
};
