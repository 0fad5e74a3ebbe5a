// Reads the files that scorers are tested on. The columns tell the formats apart.
import { isChat, toMessages } from '../../data/chat.js';
import { columnNames, parseCell, textOf, valueAt } from '../../data/names.js';
import { readPair } from '../../data/preference.js';
import type { Dialect } from '../../data/read/dialect.js';
import { readRows } from '../../data/rows.js';
import type { Problem, Row } from '../../data/types.js';
import { groupBy } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import type { Supervision } from '../../util/reporter.js';

export interface Reply {
  text: string;
  /** Where the file gives its steps. */
  stepEnds?: number[];
}

/** One problem, with completions that are known to be good and bad. */
export interface Case {
  problem: Problem;
  subset?: string;
  good: Reply[];
  bad: Reply[];
  /** Of its one completion, from 0; -1 where all its steps are right. */
  firstWrongStep?: number;
}

export type Format = 'pairs' | 'styles' | 'one-against-many' | 'steps' | 'samples';

type Values = Row['values'];

const STYLES = 3;
const STEP_SEPARATOR = '\n\n';

const cell = (values: Values, ...names: string[]): unknown =>
  names.map((name) => valueAt(values, name)).find((value) => value !== undefined && value !== null);

function textsIn(values: Values, column: string): string[] | undefined {
  const list = parseCell(cell(values, column));
  return Array.isArray(list) && list.length > 0 && list.every((item) => typeof item === 'string') ? list : undefined;
}

function requireTexts(values: Values, column: string): string[] {
  const texts = textsIn(values, column);
  if (!texts) throw new UserError(`"${column}" must be a list of texts`);
  return texts;
}

function inSteps(values: Values, column: string): Reply {
  const steps = requireTexts(values, column);
  const text = steps.join(STEP_SEPARATOR);
  let end = 0;
  return { text, stepEnds: steps.map((step) => Math.min(text.length, (end += step.length + STEP_SEPARATOR.length))) };
}

function promptIn(values: Values): Problem['prompt'] | undefined {
  const given = cell(values, 'prompt', 'problem', 'question');
  const parsed = parseCell(given);
  return isChat(parsed) ? toMessages(parsed) : textOf(given) || undefined;
}

function caseOf(values: Values, completions: Omit<Case, 'problem'>, prompt = promptIn(values)): Case {
  if (prompt === undefined) throw new UserError('it has no "prompt" or "problem"');
  const [id = '', answer = null, subset] = [['problem_id', 'id'], ['answer'], ['subset', 'domain', 'subject']].map(
    (names) => textOf(cell(values, ...names)),
  );
  return { problem: { id, prompt, answer, columns: values }, subset: subset || undefined, ...completions };
}

const sided = (good: boolean, completion: Reply) => ({ good: good ? [completion] : [], bad: good ? [] : [completion] });

function oneOf(values: Values, column: string, yes: readonly string[], no: readonly string[]): boolean {
  const word = textOf(cell(values, column))?.trim().toLowerCase() ?? '';
  if (![...yes, ...no].includes(word)) throw new UserError(`"${column}" must be ${yes[0]} or ${no[0]}`);
  return yes.includes(word);
}

function fromPair(values: Values): Case {
  const { prompt, preference } = readPair(values, { chosen: 'chosen', rejected: 'rejected' }, promptIn(values));
  if (!preference) throw new UserError('"chosen" and "rejected" must be two different completions');
  return caseOf(values, { good: [{ text: preference.chosen }], bad: [{ text: preference.rejected }] }, prompt);
}

function fromLists(values: Values, styled: boolean): Case {
  const [good, bad] = ['chosen', 'rejected'].map((column) => requireTexts(values, column).map((text) => ({ text })));
  if (styled && (good!.length !== STYLES || bad!.length !== STYLES))
    throw new UserError(`"chosen" and "rejected" must each hold ${STYLES} styles, as in the first row`);
  return caseOf(values, { good: good!, bad: bad! });
}

function fromPositions(values: Values): Case {
  const [a, b] = [inSteps(values, 'eval_solution_A'), inSteps(values, 'eval_solution_B')];
  return caseOf(
    values,
    oneOf(values, 'chosen_position', ['a'], ['b']) ? { good: [a], bad: [b] } : { good: [b], bad: [a] },
  );
}

function fromLabelledSteps(values: Values): Case {
  const [reply, label] = [inSteps(values, 'steps'), textOf(cell(values, 'label'))?.trim() ?? ''];
  if (!/^(-1|\d+)$/.test(label) || Number(label) >= reply.stepEnds!.length)
    throw new UserError('"label" must be the index of the first wrong step, from 0, or -1');
  return caseOf(values, { ...sided(label === '-1', reply), firstWrongStep: Number(label) });
}

function fromSample(values: Values): Case {
  const completion = { text: textOf(cell(values, 'completion', 'response')) ?? '' };
  return caseOf(values, sided(oneOf(values, 'correct', ['true', '1'], ['false', '0']), completion));
}

/** `merges`: a problem's completions stand in several rows. */
function readerFor(first: Values): { format: Format; read: (values: Values) => Case; merges?: boolean } | undefined {
  const has = (...names: string[]): boolean => names.every((name) => cell(first, name) !== undefined);
  if (has('eval_solution_A')) return { format: 'one-against-many', read: fromPositions, merges: true };
  if (has('eval_solution')) {
    const read = (values: Values): Case =>
      caseOf(values, sided(oneOf(values, 'solution_type', ['chosen'], ['rejected']), inSteps(values, 'eval_solution')));
    return { format: 'one-against-many', read, merges: true };
  }
  if (has('steps', 'label')) return { format: 'steps', read: fromLabelledSteps };
  if (has('correct') && (has('completion') || has('response')))
    return { format: 'samples', read: fromSample, merges: true };
  if (!has('chosen', 'rejected')) return undefined;
  const sizes = ['chosen', 'rejected'].map((column) => textsIn(first, column)?.length);
  if (sizes.includes(undefined)) return { format: 'pairs', read: fromPair };
  const styled = sizes.every((size) => size === STYLES);
  return { format: styled ? 'styles' : 'one-against-many', read: (values) => fromLists(values, styled) };
}

function merged(cases: readonly Case[], format: Format): Case[] {
  return [...groupBy(cases, ({ problem }) => JSON.stringify(problem.prompt)).values()].map((own) => {
    const good = own.flatMap((one) => one.good);
    // RewardMATH's pairs repeat the right solution.
    const distinct =
      format === 'samples' ? good : [...new Map(good.map((completion) => [completion.text, completion])).values()];
    return { ...own[0]!, good: distinct, bad: own.flatMap(({ bad }) => bad) };
  });
}

/** A row that cannot be read is left out with a warning, as in any bench. */
export async function readCases(
  file: string,
  supervision: Supervision,
  dialect?: Dialect,
): Promise<{ format: Format; cases: Case[] }> {
  const rows = await readRows(file, supervision, dialect);
  const reader = rows.map(({ values }) => readerFor(values)).find(Boolean);
  if (!reader) {
    throw new UserError(
      'a scorer is tested on "chosen" and "rejected", "steps" and "label", "completion" and "correct", or ' +
        `RewardMATH's columns. This file has: ${columnNames(rows).join(', ')}. To rerank a model's own completions, add --best-of.`,
      { file },
    );
  }
  const faults: string[] = [];
  const read = rows.flatMap(({ values, line }, index) => {
    try {
      return reader.read(values);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      faults.push(`${line === undefined ? `row ${index + 1}` : `line ${line}`}: ${error.problem}`);
      return [];
    }
  });
  const { format, merges } = reader;
  const cases = (merges ? merged(read, format) : read).filter(({ problem, good, bad }) => {
    const usable = format !== 'one-against-many' || (good.length > 0 && bad.length > 0);
    if (!usable) faults.push(`problem ${problem.id} lacks a right or a wrong solution`);
    return usable;
  });
  if (cases.length === 0) throw new UserError(`no row can be used (${faults[0]}).`, { file });
  if (faults.length > 0) supervision.reporter.warn(`${faults.length} rows of ${file} are left out (${faults[0]}).`);
  return { format, cases };
}
