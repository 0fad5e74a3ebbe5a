// Loads the built-in public datasets and benches.
import { goldFromSolution } from '../grade/math.js';
import type { Supervision } from '../util/reporter.js';
import { PUBLIC_BENCHES, PUBLIC_DATASETS } from './catalog.js';
import type { PublicBench, PublicBenchName, PublicDatasetName, PublicFile } from './catalog.js';
import { promptKey } from './chat.js';
import { humanEvalColumns, mbppColumns, splitMbpp } from './code-benches.js';
import { hotpotColumns } from './hotpotqa.js';
import { applyMap } from './map.js';
import { textOf, valueAt } from './names.js';
import { toProblemSet } from './problem-set.js';
import type { ProblemSet } from './problem-set.js';
import { fetchPublicFile } from './public-file.js';
import { readRows } from './rows.js';
import type { Reading } from './spec.js';
import { splitByKey } from './split.js';
import type { Splits } from './split.js';
import { findStories } from './stories.js';
import type { Row, Split, Values } from './types.js';

const textAt = (values: Values, column: string): string => textOf(valueAt(values, column)) ?? '';

/** Columns to add: a `question` for the template, and a reference completion in the form that the template asks for. */
const EXTRA_COLUMNS: Record<string, (values: Values) => Values> = {
  svamp(values) {
    const [body, asked] = [textAt(values, 'Body').trim(), textAt(values, 'Question').trim()];
    // A body that ends in an "If ..." clause runs on into its question.
    const question = /[.?!]$/.test(body) ? `${body} ${asked}` : `${body}, ${asked[0]!.toLowerCase()}${asked.slice(1)}`;
    const working = textAt(values, 'Equation')
      .replace(/\.0\b|^\( | \)$/g, '')
      .replace(/(?<=\() | (?=\))/g, '');
    const answer = textAt(values, 'Answer');
    return { question, type: values.Type, completion: `${working} = ${answer}\nThe answer is ${answer}.` };
  },
  gsm8k(values) {
    const solution = textAt(values, 'answer');
    const working = solution.replace(/<<.*?>>|####.*/g, '');
    return { completion: `${working}The answer is \\boxed{${goldFromSolution(solution)}}.` };
  },
  math(values) {
    // As plain text, like its bench, so that a model with no chat template can train on it.
    const question = textAt(values, 'prompt.0.content');
    // The file's own `target` is mangled in over a hundred rows, so the gold is read from the solution.
    const solution = textAt(values, 'reward_model.ground_truth.solution');
    const gold = { ground_truth: goldFromSolution(solution) };
    return { prompt: question, question, subject: values.type, solution, reward_model: gold };
  },
  hotpotqa: hotpotColumns,
  humaneval: humanEvalColumns,
  mbpp: mbppColumns,
};

async function readPublicRows(file: PublicFile, supervision: Supervision): Promise<Row[]> {
  const rows = await readRows(await fetchPublicFile(file, supervision), supervision);
  const extraColumns = EXTRA_COLUMNS[file.path.split('/')[0]!];
  return rows.map(({ values, line }) => ({ values: { ...values, ...extraColumns?.(values) }, line }));
}

/** Whether its test problems are held out from its training file. */
const sharesFile = (name: string): name is 'svamp' | 'hotpotqa' | 'mbpp' =>
  ['svamp', 'hotpotqa', 'mbpp'].includes(name);

/** A dataset's rows by split. Its test rows are here only where they share the training file. */
async function splitRows(name: PublicDatasetName, supervision: Supervision): Promise<Splits<Row[]>> {
  const { file, validation } = PUBLIC_DATASETS[name];
  const rows = await readPublicRows(file, supervision);
  if (name === 'mbpp') return splitMbpp(rows);
  // Named by their place in the whole file, so that an id leads back to its row.
  for (const [at, { values }] of rows.entries()) if (!values.ID) values.id = values._id ?? `train-${at + 1}`;
  const questionIn = ({ values }: Row): string => textAt(values, 'question');
  const test = sharesFile(name) ? PUBLIC_BENCHES[name].problems : 0;
  if (name !== 'svamp') return splitByKey(rows, (row) => `${name} ${promptKey(questionIn(row))}`, { validation, test });
  const stories = findStories(rows.map(questionIn));
  const storyOf = new Map(rows.map((row, at) => [row, String(stories[at])]));
  return splitByKey(rows, (row) => storyOf.get(row)!, { validation, test });
}

/** The bench's own way of asking, under whatever the recipe changes. */
function readingFor(name: PublicBenchName, changes: Reading): Reading {
  const { template, checker, tolerance }: PublicBench = PUBLIC_BENCHES[name];
  return {
    map: changes.map,
    python: changes.python,
    template: changes.template,
    usualTemplate: template,
    checker: changes.checker ?? checker,
    tolerance: changes.tolerance ?? tolerance,
    system: changes.system,
    sandbox: changes.sandbox,
    fields: changes.fields,
  };
}

async function problemsOf(rows: Row[], name: string, reading: Reading, supervision: Supervision): Promise<ProblemSet> {
  const table = await applyMap({ rows, reading }, name, supervision);
  // Its `question` has the `Body` in it already.
  if (name === 'svamp' && !table.reading.written?.has('prompt'))
    table.reading = { ...table.reading, fields: { prompt: 'question', ...table.reading.fields } };
  return toProblemSet(table, name, supervision);
}

export async function loadPublicBench(
  name: PublicBenchName,
  changes: Reading,
  supervision: Supervision,
): Promise<ProblemSet> {
  const { file } = PUBLIC_BENCHES[name];
  const rows = sharesFile(name) ? (await splitRows(name, supervision)).test : await readPublicRows(file, supervision);
  return problemsOf(rows, name, readingFor(name, changes), supervision);
}

/** Reads a dataset's training file; `load` then makes the problems of one split. */
export async function openPublicDataset(
  name: PublicDatasetName,
  changes: Reading,
  supervision: Supervision,
): Promise<{ rows: number; load: (split: Split) => Promise<ProblemSet> }> {
  const { bench } = PUBLIC_DATASETS[name];
  const rows = await splitRows(name, supervision);
  const load = (split: Split): Promise<ProblemSet> =>
    rows[split].length > 0
      ? problemsOf(rows[split], name, readingFor(bench, changes), supervision)
      : loadPublicBench(bench, changes, supervision);
  return { rows: rows.train.length + rows.validation.length + rows.test.length, load };
}
