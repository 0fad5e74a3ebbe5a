// A file's rows, sorted into usable problems and rejections.
import { basename } from 'node:path';
import { UserError } from '../util/errors.js';
import { isHeld, mapped, selected, visit } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import type { Supervision } from '../util/reporter.js';
import { promptKey, questionOf } from './chat.js';
import { chooseChecker } from './checkers.js';
import { applyTemplates } from './column-templates.js';
import { bareQuestion, namerOf, toProblem } from './columns.js';
import type { Entries, Entry } from './entries.js';
import { goldFaultFinder } from './gold-fault.js';
import { keysOf, traitsOf, wholeText } from './identity.js';
import { detectLayout, sampleOf } from './layout.js';
import type { Layout } from './layout.js';
import type { Table } from './map.js';
import { columnNames, textOf, valueAt } from './names.js';
import { HEADER_ADVICE } from './read/dialect.js';
import type { CheckerName } from './checker-names.js';
import { hashOfKey } from './split.js';
import { ORIGIN } from './types.js';
import type { Rejection, Row, Values } from './types.js';
import { unusedColumns } from './unused.js';

/** What JSON makes of "\frac" and "\boxed" when the backslash is not doubled. */
const EATEN_BACKSLASH = /[\b\f][a-z]{2}|\t(imes|ext|heta)\b|\right\b/;
const LOST_BACKSLASH = String.raw`a LaTeX command that lost its backslash (in JSON, \frac is written \\frac)`;

export interface ProblemSet extends Entries {
  rejected: Rejection[];
  checker: CheckerName;
  unusedColumns: string[];
}

export const rowName = (id: string, line?: number): string => (line === undefined ? `row ${id}` : `line ${line}`);

const listColumns = (rows: List<Row>): string =>
  columnNames(rows)
    .slice(0, 20)
    .map((name) => JSON.stringify(name.slice(0, 40)))
    .join(', ');

/** Whether it compares a completion with the row's `answer`. */
export const needsAnswer = (checker?: CheckerName): boolean =>
  checker !== undefined && !['none', 'constraints', 'tests', 'calls', 'environment'].includes(checker);

function requireParts(rows: List<Row>, layout: Layout, file: string): void {
  const { usesQuestion, checker } = layout;
  if (usesQuestion && layout.prompt.length === 0 && !layout.pair) {
    const advice = `Name one "prompt" or "question", or set dataset.fields.prompt. ${HEADER_ADVICE}`;
    throw new UserError(`found no prompt among the columns ${listColumns(rows)}. ${advice}`, { file });
  }
  if (!usesQuestion && !layout.unprompted && layout.placeholders.size === 0) {
    const advice = `Add {prompt} or one of the columns ${listColumns(rows)}.`;
    throw new UserError(`dataset.template has no placeholder, so every prompt would be the same. ${advice}`, { file });
  }
  if (needsAnswer(checker) && !layout.answer) {
    const advice = 'Name one "answer", or set dataset.fields.answer.';
    throw new UserError(`found no answer among the columns ${listColumns(rows)}. ${advice}`, { file });
  }
}

function asksNothing(values: Values, layout: Layout): boolean {
  const isBlank = (name: string): boolean => textOf(valueAt(values, name) ?? '')?.trim() === '';
  if (layout.unprompted) return false;
  if (!layout.usesQuestion) return [...layout.placeholders].every(isBlank);
  return questionOf(bareQuestion(values, layout)).trim() === '';
}

function entryOf({ values, line, fileKey }: Row, layout: Layout, id: string): Entry {
  const problem = toProblem(values, layout, id);
  if (fileKey !== undefined) problem[ORIGIN]!.fileKey = fileKey;
  return { problem, line };
}

function toEntry(row: Row, layout: Layout, id: string): Entry {
  const [entry, { values }] = [entryOf(row, layout, id), row];
  if (asksNothing(values, layout)) throw new UserError('the prompt is empty or missing');
  if (EATEN_BACKSLASH.test(textOf(valueAt(values, layout.answer ?? '')) ?? '')) {
    throw new UserError(`the answer has ${LOST_BACKSLASH}`);
  }
  return entry;
}

export async function toProblemSet(table: Table, file: string, { reporter, signal }: Supervision): Promise<ProblemSet> {
  const { rows, reading, read: inTemplates } = applyTemplates(table, file);
  const layout = detectLayout(rows, file, reading);
  requireParts(rows, layout, file);
  const idOf = await namerOf(rows, layout, signal);
  const read = (row: Row, id: string): Entry | string => {
    try {
      return toEntry(row, layout, id);
    } catch (error) {
      if (error instanceof UserError) return error.problem;
      throw error;
    }
  };
  const sample = sampleOf(rows)
    .map((row) => read(row, ''))
    .flatMap((entry) => (typeof entry === 'string' ? [] : entry.problem));
  const { systemAsks } = (layout.traits = traitsOf(sample, layout.system === undefined));
  const checker = reading.checker ?? chooseChecker(sample);
  const goldFault = goldFaultFinder(checker);

  const held: Entry[] = [];
  const rejected: Rejection[] = [];
  const [usable, hashes] = [new Uint32Array(rows.length), new Float64Array(rows.length)];
  const garbled = { count: 0, first: '' };
  let count = 0;
  const activity = isHeld(rows) ? undefined : reporter.start(`Checking ${basename(file)}`, rows.length, 'rows');
  await visit(rows, signal, (row, at) => {
    activity?.update(at + 1);
    const id = idOf(row, at);
    const entry = read(row, id);
    const reason = typeof entry === 'string' ? entry : goldFault(entry.problem);
    if (reason !== null) rejected.push({ id, line: row.line, reason });
    if (reason !== null || typeof entry === 'string') return;
    const { prompt } = entry.problem;
    if (EATEN_BACKSLASH.test(questionOf(prompt)) && garbled.count++ === 0) garbled.first = rowName(id, row.line);
    if (isHeld(rows)) held.push(entry);
    usable[count] = at;
    hashes[count++] = hashOfKey(
      layout.unprompted ? keysOf(entry.problem).join() : promptKey(systemAsks ? wholeText(prompt) : prompt),
    );
  }).finally(() => activity?.finish());

  if (count === 0) {
    const { id, line, reason } = rejected[0]!;
    throw new UserError(`none of its ${rows.length} rows is usable. At ${rowName(id, line)}, ${reason}.`, { file });
  }
  if (garbled.count > 0) {
    reporter.warn(`${file}: the prompt at ${garbled.first} has ${LOST_BACKSLASH}. Such prompts: ${garbled.count}.`);
  }
  const remake = (row: Row, at: number): Entry => entryOf(row, layout, idOf(row, at));
  const unused = unusedColumns(rows, layout, goldFault, inTemplates);
  const entries = isHeld(rows) ? held : selected(mapped(rows, remake), usable.subarray(0, count));
  return {
    entries,
    hashes: hashes.subarray(0, count),
    rejected,
    checker,
    unusedColumns: unused,
  };
}
