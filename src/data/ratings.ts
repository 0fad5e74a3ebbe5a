// Numbers that a row gives its completions: ratings, margins and the labels of steps.
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { isTexts, parseCell, valueAt } from './names.js';
import type { Problem, Values } from './types.js';

/** A completion cut into steps. A label is the chance that its step is right, or null where it has none. */
export interface LabelledSteps {
  steps: string[];
  labels: (number | null)[];
}

const SHEPHERD_TAG = 'ки';
const TRUTHS = new Map([
  ['true', 1],
  ['false', 0],
]);

function toNumber(cell: unknown): number {
  if (typeof cell === 'string') return TRUTHS.get(cell.trim().toLowerCase()) ?? Number(cell);
  return typeof cell === 'number' || typeof cell === 'boolean' ? Number(cell) : NaN;
}

/** True counts as 1, and false as 0. Undefined where the cell is empty. */
export function numberAt({ columns, id }: Problem, column: string): number | undefined {
  const cell = valueAt(columns, column) ?? '';
  if (typeof cell === 'string' && cell.trim() === '') return undefined;
  if (Number.isFinite(toNumber(cell))) return toNumber(cell);
  throw new UserError(`row ${id} has ${JSON.stringify(cell).slice(0, 40)} in "${column}", which is not a number.`);
}

const areTexts = (list: unknown): list is string[] => isTexts(list) && list.length > 0;

/** TRL's stepwise supervision: `completions` and `labels`. */
function fromLists(steps: unknown, given: unknown): LabelledSteps[] {
  if (!areTexts(steps)) throw new UserError('"completions" must be a list of texts');
  if (!Array.isArray(given) || given.length !== steps.length)
    throw new UserError(`"labels" must be a list with a label for each of the ${steps.length} steps`);
  const labels = given.map((label) => (label === null ? null : toNumber(label)));
  if (labels.some((label) => label !== null && !(label >= 0 && label <= 1)))
    throw new UserError('a label must be true, false or a number from 0 to 1');
  return [{ steps, labels }];
}

/**
 * PRM800K: the path that the labeller took, and each rated alternative after the steps that came before it. A neutral
 * step counts as right, as in the paper. The steps before an alternative have no labels, so none counts twice.
 */
function fromRatedTree(tree: unknown[]): LabelledSteps[] {
  const path: LabelledSteps = { steps: [], labels: [] };
  const branches: LabelledSteps[] = [];
  const labelOf = ({ rating }: Record<string, unknown>) => (typeof rating === 'number' ? Number(rating >= 0) : null);
  for (const step of tree) {
    if (!isRecord(step)) throw new UserError('each of "label.steps" must be a map');
    const options = Array.isArray(step.completions) ? step.completions.filter(isRecord) : [];
    const written = isRecord(step.human_completion) ? step.human_completion.text : step.human_completion;
    const chosen = typeof step.chosen_completion === 'number' ? options[step.chosen_completion] : undefined;
    for (const option of options) {
      if (option === chosen || typeof option.text !== 'string' || labelOf(option) === null) continue;
      branches.push({ steps: [...path.steps, option.text], labels: [...path.steps.map(() => null), labelOf(option)] });
    }
    const text = chosen ? chosen.text : written;
    if (typeof text !== 'string') break;
    path.steps.push(text);
    path.labels.push(chosen ? labelOf(chosen) : 1);
  }
  return path.steps.length > 0 ? [path, ...branches] : branches;
}

const isShepherd = (input: unknown, label: unknown): input is string =>
  typeof input === 'string' &&
  typeof label === 'string' &&
  input.trimEnd().endsWith(SHEPHERD_TAG) &&
  input.includes('Step 1:');

/** Math-Shepherd: `label` is `input` with a + or a - in the place of each step's tag. */
function fromTagged(input: string, label: string): LabelledSteps[] {
  const start = input.indexOf('Step 1:');
  let at = start;
  const steps = input.slice(start).split(SHEPHERD_TAG).slice(0, -1);
  const labels = steps.map((step) => {
    const sign = label.startsWith(step, at) ? label[at + step.length] : undefined;
    at += step.length + 1;
    if (sign === '+' || sign === '-') return Number(sign === '+');
    throw new UserError(`"label" must repeat "input", with + or - in the place of each ${SHEPHERD_TAG}`);
  });
  return [{ steps: steps.map((step) => step.trim()), labels }];
}

/** Math-Shepherd has its question only as the start of `input`. A row whose labels do not fit it is refused. */
export function shepherdQuestion({ input, label }: Values): string | undefined {
  if (!isShepherd(input, label)) return undefined;
  fromTagged(input, label as string);
  return input.slice(0, input.indexOf('Step 1:')).trim();
}

function readSteps(columns: Problem['columns']): LabelledSteps[] | undefined {
  const [completions, labels, tree, steps] = ['completions', 'labels', 'label.steps', 'steps'].map((name) =>
    parseCell(valueAt(columns, name) ?? undefined),
  );
  const { input, label } = columns;
  if (completions !== undefined && labels !== undefined) return fromLists(completions, labels);
  if (Array.isArray(tree)) return fromRatedTree(tree);
  if (isShepherd(input, label)) return fromTagged(input, label as string);
  // ProcessBench gives the first wrong step, or -1, and says nothing of those after it.
  if (!areTexts(steps) || typeof label !== 'number') return undefined;
  return [{ steps, labels: steps.map((_, at) => (label < 0 || at < label ? 1 : at === label ? 0 : null)) }];
}

/** Undefined for a row that is in none of the known formats. */
export function labelledStepsOf({ columns, id }: Problem): LabelledSteps[] | undefined {
  try {
    return readSteps(columns);
  } catch (error) {
    throw error instanceof UserError ? new UserError(`in row ${id}, ${error.problem}.`) : error;
  }
}
