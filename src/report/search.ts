import type { Problem } from '../data/types.js';
import { parseFormula } from '../util/formula.js';
import type { FormulaValue } from '../util/formula.js';

/** How to read each name that a condition may use. */
export type Readers<Row> = Map<string, (row: Row) => FormulaValue>;

export interface Search<Row> {
  /** The names that the condition reads. */
  names: string[];
  matches: (row: Row) => boolean;
}

export function prepareSearch<Row>(where: string | undefined, readers: Readers<Row>): Search<Row> {
  const condition = where === undefined ? undefined : parseFormula(where, [...readers.keys()]);
  let current: Row;
  const view = { lookup: (name: string) => readers.get(name)!(current) };
  return {
    names: condition?.names ?? [],
    matches: (row) => {
      current = row;
      return !condition || condition.test(view) === true;
    },
  };
}

/** A chat has a line, or more, for each message. */
export function promptText(prompt: Problem['prompt']): string {
  return typeof prompt === 'string' ? prompt : prompt.map(({ role, content }) => `${role}: ${content}`).join('\n');
}
