// The functions by which a step formula reads other rows: along its rollout, or across its group.
import { groupBy } from '../../../util/collections.js';
import { STATISTICS } from '../../../util/formula-functions.js';
import { mean } from '../../../util/numbers.js';
import { numberOf, statistic } from '../../../util/formula.js';
import type { FormulaRow, FormulaValue, RowFunction, Term } from '../../../util/formula.js';

export interface StepRow extends FormulaRow {
  /** Its rollout's rows, among which it is number `index`. */
  rollout: readonly StepRow[];
  index: number;
  /** A row like it for each of its tokens. */
  tokens(): StepRow[];
}

type Statistic = (values: number[]) => number;

/** `compute` gives a value for each row of a rollout, and runs once for each rollout. */
function along(compute: (rows: readonly StepRow[]) => FormulaValue[]): Term {
  const known = new WeakMap<object, FormulaValue[]>();
  return (row) => {
    const { rollout, index } = row as StepRow;
    if (!known.has(rollout)) known.set(rollout, compute(rollout));
    return known.get(rollout)![index] ?? null;
  };
}

const neighbour = (offset: number): RowFunction => ({
  takes: [1, 1],
  term:
    ([term]) =>
    (row) => {
      const { rollout, index } = row as StepRow;
      const other = rollout[index + offset];
      return other ? term!(other) : null;
    },
});

const earlier = (fold: (a: number, b: number) => number, initial: number): RowFunction => ({
  takes: [1, 1],
  term: ([term]) =>
    along((rows) => {
      let total = initial;
      return rows.map((row) => {
        const [soFar, value] = [total, numberOf(term!(row))];
        if (value !== null) total = fold(total, value);
        return numberOf(soFar);
      });
    }),
});

const onwardSum: RowFunction = {
  takes: [1, 2],
  term: ([term, discount = () => 1]) =>
    along((rows) => {
      let total = 0;
      const step = (row: StepRow) => (total = (numberOf(term!(row)) ?? 0) + (numberOf(discount(row)) ?? 1) * total);
      return rows.toReversed().map(step).reverse();
    }),
};

/** As one text, for comparing. */
const recent: RowFunction = {
  takes: [2, 2],
  term:
    ([term, count]) =>
    (row) => {
      const { rollout, index } = row as StepRow;
      const first = Math.max(0, index + 1 - (numberOf(count!(row)) ?? 0));
      return JSON.stringify(rollout.slice(first, index + 1).map((other) => term!(other)));
    },
};

const tokenMean: RowFunction = {
  takes: [1, 1],
  term:
    ([term]) =>
    (row) =>
      numberOf(mean((row as StepRow).tokens().flatMap((token) => numberOf(term!(token)) ?? []))),
};

const overRollout = (summarise: Statistic): RowFunction => ({
  takes: [1, 2],
  term: (terms) => statistic((row) => (row as StepRow).rollout, summarise, terms),
});

/** Over the rows of the group that agree with this one on every further argument. */
const overAlike = (summarise: Statistic): RowFunction => ({
  takes: [2, Infinity],
  term([term, ...keys]) {
    const keyOf = (row: FormulaRow): string => JSON.stringify(keys.map((key) => key(row)));
    const strata = new WeakMap<object, Map<string, FormulaRow[]>>();
    const peersOf = (row: FormulaRow): FormulaRow[] => {
      if (!strata.has(row.group!)) strata.set(row.group!, groupBy(row.group!, keyOf));
      return strata.get(row.group!)!.get(keyOf(row))!;
    };
    return statistic(peersOf, summarise, [term!]);
  },
});

export const STEP_FUNCTIONS = new Map<string, RowFunction>([
  ['previous', neighbour(-1)],
  ['next', neighbour(1)],
  ['earlier_sum', earlier((a, b) => a + b, 0)],
  ['earlier_min', earlier(Math.min, Infinity)],
  ['earlier_max', earlier(Math.max, -Infinity)],
  ['onward_sum', onwardSum],
  ['recent', recent],
  ['token_mean', tokenMean],
  ...[...STATISTICS].flatMap(([kind, summarise]): [string, RowFunction][] => [
    [`rollout_${kind}`, overRollout(summarise)],
    [`alike_${kind}`, overAlike(summarise)],
  ]),
]);
