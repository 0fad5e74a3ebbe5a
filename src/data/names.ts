// The usual column names, best first, and how a name finds its value in a row.
import { isRecord } from '../util/collections.js';
import { firstItems } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import { parsePython } from '../util/literal.js';
import type { Row, Values } from './types.js';

const words = (list: string): string[] => list.trim().split(/\s+/);

export const PROMPT_NAMES = words(`
  prompt messages question problem question.problem question.stem query instruction input input.messages conversations conversation
  problem_statement question_text questions prompts problems text task question_content`);

export const ANSWER_NAMES = words(`
  reward_model.ground_truth.target reward_model.ground_truth answer final_answer ground_truth gold gold_answer
  expected_answer correct_answer ground_truth_answer question.ground_truth_answer reference_answer answer_key
  answers.text answers golden_answers target expected expected_output`);

/** Worked solutions, whose boxed or `####` answer is the gold where no column gives one. */
export const SOLUTION_NAMES = words('solution reward_model.ground_truth.solution extra_info.solution');

export const COMPLETION_NAMES = words('completion response output reply chosen canonical_solution');
export const CHOSEN_NAMES = words(`
  chosen chosen_response response_chosen chosen_messages preferred preferred_output response_j`);
export const REJECTED_NAMES = words(`
  rejected rejected_response response_rejected rejected_messages dispreferred non_preferred_output response_k`);
/** BIG-bench's map from each option to its score. */
export const SCORED_OPTIONS = 'target_scores';
export const CHOICES_NAMES = words(`choices options question.choices ${SCORED_OPTIONS}`);
export const SYSTEM_NAMES = words('system system_prompt system_message system_instruction');
export const TOOLS_NAMES = words('tools functions input.tools');
export const CONVERSATION_NAMES = words('messages conversations conversation');
export const MEDIA_NAMES = words('images image videos video audios audio');
export const ID_NAMES = words('id unique_id task_id problem_id question_id uid uuid key idx');

/** Text that the question cannot be answered without. */
export const PASSAGE_NAMES = words('body context passage');

const plainNames = new Map<string, string>();
const REMEMBERED_NAMES = 10_000;

/** "Final Answer", "final_answer" and "finalAnswer" are one name. */
export function plainName(name: string): string {
  let plain = plainNames.get(name);
  if (plain === undefined) {
    plain = name.toLowerCase().replace(/[\s_\u200b-]|[:*]\s*$/g, '');
    if (plainNames.size < REMEMBERED_NAMES) plainNames.set(name, plain);
  }
  return plain;
}

const KNOWN = new Set(
  [...PROMPT_NAMES, ...ANSWER_NAMES, ...SOLUTION_NAMES, ...COMPLETION_NAMES, ...CHOICES_NAMES].map(plainName),
);

export const isKnownColumn = (name: string): boolean => KNOWN.has(plainName(name));

/** The row's own spelling of `name`. */
export function findColumn(values: Values, name: string): string | undefined {
  if (Object.hasOwn(values, name)) return name;
  const wanted = plainName(name);
  return Object.keys(values).find((key) => plainName(key) === wanted);
}

/** Undefined where the row lacks the column. Dots reach into objects and lists: `choices.text.0`. */
export function valueAt(values: unknown, path: string): unknown {
  if (!isRecord(values) && !Array.isArray(values)) return undefined;
  const record = values as Values;
  const whole = findColumn(record, path);
  if (whole !== undefined) return record[whole];
  const dot = path.indexOf('.');
  return dot < 0 ? undefined : valueAt(parseCell(valueAt(record, path.slice(0, dot))), path.slice(dot + 1));
}

/** For a part that the file may have no column for. */
export const cellAt = (values: Values, column?: string): unknown => (column ? valueAt(values, column) : undefined);

/** A CSV cell may hold a list or an object, as JSON, or nested as pandas prints it. Anything else comes back as it is. */
export function parseCell(value: unknown): unknown {
  if (typeof value !== 'string' || !/^\s*[[{]/.test(value)) return value;
  try {
    return /^\s*(\[?\{|\[\[)'/.test(value) ? parsePython(value) : JSON.parse(value);
  } catch {
    return value;
  }
}

/** Every column of these rows, nested ones too, for messages. */
export function columnNames(rows: List<Row>): string[] {
  const pathsIn = (values: Values): string[] =>
    Object.entries(values).flatMap(([name, value]) =>
      isRecord(value) ? pathsIn(value).map((path) => `${name}.${path}`) : [name],
    );
  return [...new Set(firstItems(rows, 100).flatMap(({ values }) => pathsIn(values)))];
}

export const isTexts = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((item) => typeof item === 'string');

/** A single value as text; undefined for nothing, a list or an object. */
export function textOf(value: unknown): string | undefined {
  if (typeof value === 'string') return value;
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : undefined;
}
