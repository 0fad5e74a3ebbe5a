import { parseList } from '../../data/choices.js';
import { valueAt } from '../../data/names.js';
import type { Problem } from '../../data/types.js';
import { range } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { uniformAt } from '../../util/random.js';
import { Count, definePart, OptionalMap, Options, Type } from '../define.js';
import type { Sampler } from '../seams.js';
import { passRateOf, successOption } from '../shared/batch/success.js';
import { recall, remember } from '../shared/history.js';
import type { History } from '../shared/history.js';
import { Deck } from '../shared/picking/deck.js';
import type { DeckState } from '../shared/picking/deck.js';
import { requireRollouts } from '../shared/preflight.js';

const PART = 'the sampler "learnable"';
const SOLVED = -1;

interface Standing {
  /** The visits without a right rollout, or SOLVED once it can no longer retire. */
  failures: number;
  /** The epochs of its cooldown that have passed. */
  chances: number;
}

interface State extends DeckState {
  history: History<Standing>;
  retired: number;
}

/** A list's length, or the count that the cell holds. Any other text is one item. */
function countIn({ columns }: Problem, column: string): number {
  const cell = parseList(valueAt(columns, column)) ?? 0;
  return Array.isArray(cell) ? cell.length : Number.isNaN(Number(cell)) ? 1 : Number(cell);
}

export default definePart({
  seam: 'sampler',
  type: 'learnable',
  summary:
    'As `shuffle`, but retires a problem that no rollout gets right in its first visits, unless none would be left. ' +
    'Logs `retired`, their number.',
  source: 'Precision over Diversity (Zeng et al. 2026); MobileRL (Xu et al. 2025)',
  options: Options({
    visits: Count(2, 'The visits in which a problem must be solved once.'),
    in_a_row: Type.Optional(
      Type.Boolean({ description: 'Any `visits` failures in a row count, also after the problem has been solved.' }),
    ),
    cooldown: Type.Optional(
      Type.Integer({
        minimum: 0,
        description: 'Epochs before it retires, in each of which it is asked with the chance exp(-failures).',
      }),
    ),
    success_threshold: successOption,
    at_most: OptionalMap(
      Type.Number({ minimum: 0 }),
      'By column: a row with a longer list or a larger number there is never asked.',
    ),
  }),
  create({ visits, in_a_row: inARow, cooldown = 0, success_threshold: threshold, at_most: limits = {} }, { seed }) {
    const deck = new Deck(seed);
    const fits = (problem: Problem): boolean =>
      Object.entries(limits).every(([column, most]) => countIn(problem, column) <= most);
    const standingOf = (index: number): Standing => recall(sampler.state.history, index) ?? { failures: 0, chances: 0 };
    const isRetired = ({ failures, chances }: Standing): boolean => failures >= visits && chances >= cooldown;

    function record(index: number, standing: Standing): void {
      sampler.state.retired += Number(isRetired(standing)) - Number(isRetired(standingOf(index)));
      remember(sampler.state.history, index, standing);
    }

    /** Spends one of a failing problem's chances. */
    function isDue(index: number, epoch: number): boolean {
      const { failures, chances } = standingOf(index);
      if (failures < visits) return true;
      if (chances >= cooldown) return false;
      record(index, { failures, chances: chances + 1 });
      return uniformAt(seed, 'cooldown', index, epoch) < Math.exp(-failures);
    }

    const sampler: Sampler & { state: State } = {
      state: { drawn: 0, history: {}, retired: 0 },
      preflight(setting) {
        requireRollouts(setting, PART);
        const { problems } = setting;
        for (const { start, length, weight } of problems.parts ?? [{ start: 0, length: problems.length, weight: 1 }]) {
          if (weight > 0 && length > 0 && !range(length).some((index) => fits(problems.at(start + index)!)))
            throw new UserError(`${PART} would have no row to ask: all are over sampler.at_most.`);
        }
      },
      pick(count, problems) {
        const allowed = (index: number): boolean => fits(problems.at(index)!);
        const wanted = (index: number, epoch: number): boolean => allowed(index) && isDue(index, epoch);
        return range(count).map(() => deck.deal(sampler.state, problems, wanted, allowed));
      },
      observe(prompts, groups, context) {
        prompts.forEach(({ index }, at) => {
          const [rate, last] = [passRateOf(groups[at]!, threshold), standingOf(index)];
          if (rate === undefined || last.failures === SOLVED) return;
          const solved = { failures: inARow ? 0 : SOLVED, chances: 0 };
          record(index, rate > 0 ? solved : { ...last, failures: last.failures + 1 });
        });
        context.log('retired', sampler.state.retired);
      },
    };
    return sampler;
  },
});
