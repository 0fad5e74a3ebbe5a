// HumanEval and MBPP: the columns that their prompts and reference completions need, and MBPP's standard splits.
import { bySplit } from './split.js';
import type { Splits } from './split.js';
import type { Row, Values } from './types.js';

/** By task id. The first ten are for few-shot prompts, and in no split. */
const MBPP_SPLITS = { test: [11, 510], validation: [511, 600], train: [601, 974] } as const;

const fenced = (code: string): string => `\`\`\`python\n${code.replace(/[ \t]*\r\n/g, '\n').trim()}\n\`\`\``;

export const humanEvalColumns = ({ prompt, canonical_solution: body }: Values): Values => ({
  question: fenced(prompt as string),
  completion: fenced(`${prompt as string}${body as string}`),
});

export const mbppColumns = ({ text, code, test_list: tests }: Values): Values => ({
  question: text,
  assertions: (tests as string[]).join('\n'),
  completion: fenced(code as string),
});

export function splitMbpp(rows: readonly Row[]): Splits<Row[]> {
  const within = ([first, last]: readonly [number, number]): Row[] =>
    rows.filter(({ values }) => Number(values.task_id) >= first && Number(values.task_id) <= last);
  return bySplit((split) => within(MBPP_SPLITS[split]));
}
