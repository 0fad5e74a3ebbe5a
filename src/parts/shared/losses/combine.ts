// Turns a sum of loss terms, each on its own examples, into one objective for one pass of the model.
import { pickTokens } from '../../../model/token-outputs.js';
import type { Objective, Readout, TokenOutputs, TokenSlice } from '../../../model/types.js';
import { range } from '../../../util/collections.js';
import { sum } from '../../../util/numbers.js';
import type { Example, Loss, Summand } from '../../seams.js';

type Columns = [key: keyof TokenOutputs, values: Float32Array | Int32Array][];

const columnsOf = (outputs: TokenOutputs): Columns => Object.entries(outputs).filter(([, values]) => values) as Columns;

/** `places` gives each sequence of the pass its index among the summand's examples, or -1. */
function restrict({ term, factor }: Summand, places: Int32Array): Objective {
  return ({ sequence, token }, outputs, gradients) => {
    const own = sequence.map((position) => places[position]!);
    if (factor === 1 && !own.includes(-1)) return term.objective({ sequence: own, token }, outputs, gradients);
    const rows = range(own.length).filter((row) => own[row] !== -1);
    if (rows.length === 0) return 0;
    const slice: TokenSlice = {
      sequence: Int32Array.from(rows, (row) => own[row]!),
      token: Int32Array.from(rows, (row) => token[row]!),
    };
    const shares = pickTokens(gradients, rows, own.length);
    for (const [, values] of columnsOf(shares)) values.fill(0);
    const value = term.objective(slice, pickTokens(outputs, rows, own.length), shares);
    for (const [key, values] of columnsOf(shares)) {
      const [total, width] = [gradients[key]!, values.length / rows.length];
      for (let at = 0; at < values.length; at++)
        total[rows[Math.floor(at / width)]! * width + (at % width)]! += factor * values[at]!;
    }
    return factor * value;
  };
}

/** As the policy reads it for a loss: with the choices that it made when it sampled it. Other models make their own. */
export const asSampled = (example: Example): Example => ({ ...example, follows: example.rollout?.trace });

/** `sequences` leaves out the examples that no term touches. */
export function combine(summands: readonly Summand[]): { sequences: Example[]; objective: Objective } {
  const live = summands.filter(({ factor }) => factor !== 0);
  const touched = new Set(
    live.flatMap(({ term, examples }) => examples.filter(({ weight }, index) => weight !== 0 && term.touches(index))),
  );
  const sequences = [...new Set(live.flatMap(({ examples }) => examples))].filter((example) => touched.has(example));
  const objectives = live.map((summand) => {
    const indices = new Map(summand.examples.map((example, index) => [example, index]));
    return restrict(
      summand,
      Int32Array.from(sequences, (example) => indices.get(example) ?? -1),
    );
  });
  return { sequences, objective: (...pass) => sum(objectives.map((objective) => objective(...pass))) };
}

/** All that any of the losses reads, from a model with `ids` ids. */
export function readoutFor(readers: readonly Pick<Loss, 'readout'>[], temperature: number, ids: number): Readout {
  return {
    temperature,
    alternatives: Math.min(ids, Math.max(0, ...readers.map(({ readout }) => readout?.alternatives ?? 0))),
    hidden: readers.some(({ readout }) => readout?.hidden),
    valuesOnly: readers.length > 0 && readers.every(({ readout }) => readout?.valuesOnly),
  };
}
