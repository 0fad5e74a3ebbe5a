// From each reward's raw scores to what it pays: noise, formula, gates, normalisation and clipping, in that order.
import { groupBy, isRecord, range } from '../../../util/collections.js';
import type { FormulaRow, FormulaValue } from '../../../util/formula.js';
import { clamp } from '../../../util/numbers.js';
import { Random } from '../../../util/random.js';
import type { Completion, Component, DetailedScore, RewardContext } from '../../seams.js';
import { episodeFact } from '../episode/counts.js';
import { indicesByGroup } from '../generation/slots.js';
import { withUsualColumns } from '../rewards/source.js';
import { summaryNames, summaryOf } from '../steps/summaries.js';
import { COLUMN_PREFIX, FACTS, isDerived, outcomeOrder } from './formulas.js';
import type { RewardFormulas, RewardSpec } from './formulas.js';
import { NORMALISERS } from './normalise.js';

export interface Member extends RewardFormulas {
  spec: RewardSpec;
}

type Values = (number | null)[];

export const scoresRow = ({ datasets }: RewardSpec, { problem }: Completion): boolean =>
  !datasets || problem.dataset === undefined || datasets.includes(problem.dataset);

function columnOf({ problem }: Completion, name: string, context: RewardContext): FormulaValue {
  const inner = (value: unknown, key: string): unknown =>
    isRecord(value) && Object.hasOwn(value, key) ? value[key] : null;
  const value = name.slice(COLUMN_PREFIX.length).split('.').reduce(inner, withUsualColumns(problem, context).columns);
  return typeof value === 'boolean'
    ? Number(value)
    : typeof value === 'number' || typeof value === 'string'
      ? value
      : null;
}

/** One batch on its way through the rewards' keys. */
export class Shaping {
  /** Each reward's scores after its noise, which is how formulas, conditions and priorities see them. */
  private readonly seen = new Map<string, Values>();
  private readonly outcomes: RewardSpec[];

  /** A reward of the type `formula` gets its scores here, in place. */
  constructor(
    private readonly members: readonly Member[],
    private readonly raw: ReadonlyMap<string, DetailedScore[]>,
    private readonly completions: readonly Completion[],
    private readonly context: RewardContext,
    private readonly seed: number,
  ) {
    this.outcomes = outcomeOrder(members.map(({ spec }) => spec));
    for (const { spec, formula } of members.toSorted((a, b) => Number(isDerived(a.spec)) - Number(isDerived(b.spec)))) {
      const scores = raw.get(spec.name)!;
      if (isDerived(spec)) {
        this.rowsFor(spec).forEach((row, index) => {
          if (scores[index]!.skipped) return;
          const value = formula!.number(row);
          scores[index] =
            value === null ? { value, reason: 'its formula read a missing value, or is not finite' } : { value };
        });
      }
      this.seen.set(
        spec.name,
        scores.map(({ value }, index) => this.withNoise(spec, value, completions[index]!)),
      );
    }
  }

  private applies(spec: RewardSpec, index: number): boolean {
    return scoresRow(spec, this.completions[index]!) && !this.raw.get(spec.name)![index]!.skipped;
  }

  /** The name of a row's main reward. */
  mainAt(index: number): string | undefined {
    return this.outcomes.find((spec) => this.applies(spec, index))?.name;
  }

  outcomeAt(index: number): number | null {
    return this.seen.get(this.mainAt(index)!)?.[index] ?? null;
  }

  components(): Component[] {
    return this.members.map(({ spec, formula, when }) => {
      const scores = this.raw.get(spec.name)!;
      const rows = formula || when ? this.rowsFor(spec) : [];
      const open = scores.map(({ skipped }, index) => {
        const tests = [!skipped, when ? when.test(rows[index]!) : true, ...this.gatesAbove(spec, index)];
        return tests.includes(false) ? false : tests.includes(null) ? null : true;
      });
      const given =
        formula && !isDerived(spec) ? rows.map((row) => formula.number(row)) : [...this.seen.get(spec.name)!];
      const { min = -Infinity, max = Infinity } = spec.clip ?? {};
      const paid = this.normalised(spec, given, open).map((value) => (value === null ? null : clamp(value, min, max)));
      const { name, weight, priority = 0 } = spec;
      const outcome = spec === this.outcomes[0];
      return {
        name,
        weight,
        priority,
        outcome,
        open,
        scores: scores.map((score, index) => ({ ...score, value: paid[index]! })),
      };
    });
  }

  private withNoise({ name, noise }: RewardSpec, value: number | null, { group, sample }: Completion): number | null {
    if (!noise || value === null) return value;
    const random = new Random(this.seed, 'noise', name, this.context.step, group, noise.per === 'group' ? -1 : sample);
    return (random.uniform() < noise.flip ? 1 - value : value) + noise.std * random.normal();
  }

  private gatesAbove({ priority = 0 }: RewardSpec, index: number): (boolean | null)[] {
    return this.members
      .filter(({ spec }) => (spec.priority ?? 0) > priority && this.applies(spec, index))
      .map(({ spec: { name, threshold } }) => {
        const value = this.seen.get(name)![index]!;
        return value === null ? null : threshold === undefined ? value > 0 : value >= threshold;
      });
  }

  private normalised({ normalize }: RewardSpec, values: Values, open: (boolean | null)[]): Values {
    if (!normalize) return values;
    const counted = range(values.length).filter((index) => open[index] && values[index] !== null);
    for (const peers of groupBy(counted, (index) =>
      normalize === 'batch' ? 0 : this.completions[index]!.group,
    ).values()) {
      const results = NORMALISERS[normalize](peers.map((index) => values[index]!));
      peers.forEach((index, at) => (values[index] = results[at]!));
    }
    return values;
  }

  private lookup({ name: own, constants = {} }: RewardSpec, index: number, name: string): FormulaValue {
    if (Object.hasOwn(constants, name)) return constants[name]!;
    if (name === 'outcome') return this.outcomeAt(index);
    const scores = this.seen.get(name) ?? (name === 'score' ? this.seen.get(own) : undefined);
    if (scores) return scores[index]!;
    const completion = this.completions[index]!;
    if (name.startsWith(COLUMN_PREFIX)) return columnOf(completion, name, this.context);
    const fact = FACTS.get(name);
    if (fact) return fact(completion, this.context);
    const isSummary = this.members.some(({ spec }) => summaryNames(spec.name).includes(name));
    return isSummary ? summaryOf(name, (reward) => this.raw.get(reward)![index]!) : episodeFact(completion, name)!;
  }

  private rowsFor(spec: RewardSpec): FormulaRow[] {
    const batch: FormulaRow[] = this.completions.map((_, index) => ({
      lookup: (name) => this.lookup(spec, index, name),
    }));
    for (const members of indicesByGroup(this.completions)) {
      const group = members.map((index) => batch[index]!);
      for (const row of group) Object.assign(row, { group, batch });
    }
    return batch;
  }
}
