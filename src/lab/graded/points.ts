// The 24-point card game, under the two rules of GeneralPoints (Chu et al. 2025).
import { checkExpression } from '../../grade/expression.js';
import { range } from '../../util/collections.js';
import { EXPRESSION_RULES, given, referenceCompletion, solve } from './arithmetic.js';
import type { Worked } from './arithmetic.js';
import type { Family } from './family.js';

const TARGET = 24;
const CARDS = ['A', '2', '3', '4', '5', '6', '7', '8', '9', '10', 'J', 'Q', 'K'];
const SUITS = 4;

const solutions = new Map<string, Worked | undefined>();

function solutionOf(numbers: readonly number[]): Worked | undefined {
  const falling = numbers.toSorted((a, b) => b - a);
  const key = falling.join();
  if (!solutions.has(key)) solutions.set(key, solve(falling.map(given), TARGET));
  return solutions.get(key);
}

/** Under `ranked`, J, Q and K count 11, 12 and 13, and every hand has one. Otherwise they count 10. */
export const points = (ranked: boolean): Family => ({
  summary: `The 24-point card game, where J, Q and K count ${ranked ? '11, 12 and 13' : '10'}`,
  column: 'cards',
  levels: [3, 5],
  usual: [4, 4],
  check: checkExpression,
  checker: 'expression',
  draw(cards, random) {
    const deck = random.permutation(SUITS * CARDS.length);
    const ranks = range(cards).map((at) => 1 + (deck[at]! % CARDS.length));
    const asTens = ranks.map((rank) => Math.min(rank, 10));
    return {
      key: `points ${asTens.toSorted((a, b) => a - b).join()}`,
      pose(terse) {
        const numbers = ranked ? ranks : asTens;
        const solution = (!ranked || ranks.some((rank) => rank > 10)) && solutionOf(numbers);
        if (!solution) return undefined;
        const hand = ranks.map((rank) => CARDS[rank - 1]!);
        const [j, q, k] = ranked ? [11, 12, 13] : [10, 10, 10];
        return {
          prompt: terse
            ? `J${j} Q${q} K${k}|${hand.join(' ')}?`
            : `Your cards are ${hand.join(', ')}. A counts 1, J counts ${j}, Q counts ${q} and K counts ${k}. ` +
              `Make ${TARGET} from their values. ${EXPRESSION_RULES}`,
          answer: solution.text,
          completion: `${numbers.join(' ')}\n${referenceCompletion(solution, terse)}`,
          columns: { hand, numbers, target: TARGET },
        };
      },
    };
  },
});
