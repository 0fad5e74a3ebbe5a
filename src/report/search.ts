import type { Problem } from '../data/types.js';
import type { Message } from '../model/types.js';
import { parseFormula } from '../util/formula.js';
import type { FormulaValue } from '../util/formula.js';
import { literalPattern } from '../util/text.js';
import type { Sample } from './sample.js';

/** How to read each name that a condition may use. */
export type Readers<Row> = Map<string, (row: Row) => FormulaValue>;

export interface Search<Row> {
  /** The names that the condition reads. */
  names: string[];
  matches: (row: Row) => boolean;
}

/** A row must meet all that are given. */
export interface Query {
  where?: string;
  /** A second condition. */
  only?: string;
  /** In its prompt, completion or observations, in any letter case. */
  text?: string;
}

const TEXTS = ['text', 'observations', 'prompt'];

export function prepareSearch<Row>({ where, only, text }: Query, readers: Readers<Row>): Search<Row> {
  const conditions = [only, where].flatMap((one) => (one === undefined ? [] : parseFormula(one, [...readers.keys()])));
  const words = text ? new RegExp(literalPattern(text), 'iu') : undefined;
  let current: Row;
  const view = { lookup: (name: string) => readers.get(name)!(current) };
  return {
    names: [...conditions.flatMap(({ names }) => names), ...(words ? TEXTS : [])],
    matches: (row) => {
      current = row;
      return (
        conditions.every((condition) => condition.test(view) === true) &&
        (!words || TEXTS.some((name) => words.test(String(view.lookup(name) ?? ''))))
      );
    },
  };
}

/** A chat has a line, or more, for each message. */
export function promptText(prompt: Problem['prompt']): string {
  return typeof prompt === 'string' ? prompt : prompt.map(({ role, content }) => `${role}: ${content}`).join('\n');
}

/** Parts its system prompt from the rest, in which a lone question needs no role. */
export function splitPrompt(prompt: Problem['prompt']): { system?: string; rest: string } {
  if (typeof prompt === 'string' || prompt[0]?.role !== 'system') return { rest: promptText(prompt) };
  const [{ content: system }, ...rest] = prompt as [Message, ...Message[]];
  return { system, rest: rest.length === 1 && rest[0]!.role === 'user' ? rest[0]!.content : promptText(rest) };
}

/** Where a search goes on: at `step` and those before it, past the first `skip` matches. */
export interface Cursor {
  step: number;
  skip: number;
}

export interface Found {
  samples: Sample[];
  /** Absent at the end. */
  next?: Cursor;
}
