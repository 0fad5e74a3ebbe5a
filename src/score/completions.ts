// Reads a file of completions, in any format that a dataset may have.
import { isChat, spokenText, toMessages } from '../data/chat.js';
import { bareQuestion, problemsFromRows } from '../data/columns.js';
import { detectLayout, hasColumn } from '../data/layout.js';
import { columnNames, parseCell, textOf, valueAt } from '../data/names.js';
import { readingThatFits } from '../data/own-data.js';
import { dialectOf, HEADER_ADVICE } from '../data/read/dialect.js';
import type { Dialect } from '../data/read/dialect.js';
import { readRows } from '../data/rows.js';
import type { DatasetSpec, Reading } from '../data/spec.js';
import type { Row } from '../data/types.js';
import type { Completion } from '../parts/scores.js';
import { groupBy } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { Supervision } from '../util/reporter.js';
import { suggest } from '../util/suggest.js';

/** Best first. A `solution` is never one: it would be scored against its own answer. */
const COMPLETION_COLUMNS = ['completion', 'response', 'reply', 'generation', 'prediction', 'model_output', 'output'];

export interface FileCompletion extends Completion {
  line?: number;
}

/** TRL writes a completion as a list of messages. */
function replyIn(cell: unknown): string | undefined {
  const messages = parseCell(cell);
  const last = isChat(messages) ? toMessages(messages).at(-1) : undefined;
  return last?.role === 'assistant' ? spokenText(last) : textOf(cell);
}

function completionColumn(rows: readonly Row[], file: string, named?: string): string {
  const [usual, ...others] = COMPLETION_COLUMNS;
  const column = [usual, named, ...others].find((name) => name !== undefined && hasColumn(rows, name));
  const endsWithReply = rows.some(({ values }) => isChat(parseCell(valueAt(values, 'messages'))));
  if (column ?? endsWithReply) return column ?? 'messages';
  const columns = columnNames(rows).join(', ');
  throw new UserError(`this file has no "completion" column to score. It has: ${columns}. ${HEADER_ADVICE}`, { file });
}

async function completionsIn(rows: readonly Row[], file: string, like: Reading): Promise<FileCompletion[]> {
  const column = completionColumn(rows, file, like.fields?.completion);
  const fitting = readingThatFits(rows, like);
  // Naming the column keeps it from being taken for the gold answer too.
  const reading = column === 'messages' ? fitting : { ...fitting, fields: { ...fitting.fields, completion: column } };
  const layout = detectLayout(rows, file, reading);
  const problems = await problemsFromRows(rows, file, reading);

  const groups = new Map<string | number, { group: number; size: number }>();
  return rows.map(({ values, line }, index) => {
    const problem = problems[index]!;
    const text = replyIn(valueAt(values, column));
    if (text === undefined) {
      const row = line === undefined ? `row ${index + 1}` : 'this row';
      throw new UserError(`${row} has no completion as text in "${column}". Write "" for an empty one.`, {
        file,
        line,
      });
    }
    const hasPrompt = bareQuestion(values, layout).length > 0 || layout.placeholders.size > 0;
    const key = hasPrompt ? JSON.stringify(problem.prompt) : index;
    if (!groups.has(key)) groups.set(key, { group: groups.size, size: 0 });
    const own = groups.get(key)!;
    const cutOff = (valueAt(values, 'finish') ?? valueAt(values, 'finish_reason')) === 'length';
    return { problem, text, group: own.group, sample: own.size++, finish: cutOff ? 'length' : 'stop', line };
  });
}

function partOf({ values, line }: Row, file: string, names: readonly string[]): string {
  const name = textOf(valueAt(values, 'dataset'));
  if (name !== undefined && names.includes(name)) return name;
  const problem = `the recipe mixes datasets, so each row needs a "dataset" column that names its part.`;
  throw new UserError(problem + suggest(name ?? '', names), { file, line });
}

/** `like` is a recipe's dataset, whose settings apply as far as the file has the columns for them. */
export async function readCompletions(
  file: string,
  supervision: Supervision,
  like: DatasetSpec = {},
  dialect: Dialect = {},
): Promise<FileCompletion[]> {
  const rows = await readRows(file, supervision, { ...like, ...dialectOf(dialect) });
  if (!like.mix) return completionsIn(rows, file, like);
  const names = Object.keys(like.mix);
  const read = new Map<Row, FileCompletion>();
  let groups = 0;
  for (const [dataset, own] of groupBy(rows, (row) => partOf(row, file, names))) {
    const first = groups;
    for (const [at, completion] of (await completionsIn(own, file, like.mix[dataset]!)).entries()) {
      const group = first + completion.group;
      groups = Math.max(groups, group + 1);
      read.set(own[at]!, { ...completion, group, problem: { ...completion.problem, dataset } });
    }
  }
  return rows.map((row) => read.get(row)!);
}
