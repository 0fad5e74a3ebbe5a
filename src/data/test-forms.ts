// Where public datasets keep a row's tests, and their lists of inputs and outputs as cases.
import { inflateSync } from 'node:zlib';
import type { Case, Suite } from '../code/types.js';
import { isRecord } from '../util/collections.js';
import { jsonIn } from '../util/json.js';
import { parseList } from './choices.js';
import { parseCell, plainName, textOf, valueAt } from './names.js';
import { parseLiteral } from '../util/literal.js';
import type { Problem, Values } from './types.js';

export type Tested = Pick<Problem, 'columns' | 'testsColumn'>;

/** Best first. The columns of one entry hold parts of one set of tests. */
const TESTS_NAMES = [
  ...['tests', 'test_list', 'test', 'test_cases', 'input_output', 'verification_info', 'official_tests'].map((name) => [
    name,
  ]),
  ['public_tests', 'private_tests', 'generated_tests'],
  ['public_test_cases', 'private_test_cases'],
];
/** verl keeps either a gold answer or tests there. */
const TRUTH_NAMES = ['reward_model.ground_truth', 'ground_truth'];
/** Keys of an object that only wraps the tests. */
const WRAPPERS = ['test_cases', 'tests', 'functional', 'pytest', 'assert_case'];
const FUNCTION_NAMES = ['fn_name', 'func_name', 'metadata.func_name'];
const LANGUAGE_NAMES = ['language', 'lang', 'programming_language'];
/** A column `language` may also name the language of the question. */
const OTHER_LANGUAGE =
  /^((c|c\+\+|cpp|java) ?\d*|c#|csharp|javascript|js|typescript|ts|go|golang|rust|ruby|php|kotlin|swift|scala|haskell|ocaml|lua|perl|r|julia|dart|bash|shell|sql)$/i;
const ASSERTS = /^[ \t]*(assert\b.*[(=]|self\.assert\w+\()/m;
const CONSTANTS: Record<string, unknown> = { true: true, false: false, null: null, none: null };
const NUMBER = /^(-?(\d+(\.\d+)?([eE][+-]?\d+)?|Infinity)|NaN)$/;
/** JSON whose numbers are a function's arguments, or a dictionary as Python prints it. */
const NOT_PLAIN_JSON = /^\s*(\[?\{'|[[{][^]*"fn_name": *"\w)/;
const MOST_UNPACKED_BYTES = 500_000_000;

export const PYTHON_NAME = /^[\p{L}_][\p{L}\p{N}_]*$/u;

export const textAt = (values: unknown, ...names: string[]): string | undefined =>
  names.map((name) => textOf(valueAt(values, name))).find((text) => text?.trim());

/** LiveCodeBench packs JSON text as a pickled string, compressed, in base 64. Nothing is unpickled. */
function unpacked(cell: unknown): unknown {
  if (typeof cell !== 'string' || !cell.startsWith('eJ') || /[^\w+/=]/.test(cell)) return cell;
  try {
    const bytes = inflateSync(Buffer.from(cell, 'base64'), { maxOutputLength: MOST_UNPACKED_BYTES });
    const opcode = bytes[2] === 0x95 ? 11 : 2;
    const width = bytes[opcode] === 0x8c ? 1 : 4;
    const start = opcode + 1 + width;
    return bytes.toString('utf8', start, start + bytes.readUIntLE(opcode + 1, width));
  } catch {
    return cell;
  }
}

/** A double would lose the digits of a long integer, and the point of 2.0. So such numbers are carried as marked text. */
function scalarOf(source: string, value: unknown): unknown {
  if (typeof value === 'string') return value;
  if (Object.hasOwn(CONSTANTS, source.toLowerCase())) return CONSTANTS[source.toLowerCase()];
  if (!NUMBER.test(source)) throw new SyntaxError('not a literal');
  return JSON.stringify(Number(source)) === source ? Number(source) : `\0number ${source}`;
}

const unmarked = (value: unknown): string => JSON.stringify(value).replace(/"\\u0000number ([^"]+)"/g, '$1');

function parsed(cell: unknown): unknown {
  try {
    return typeof cell === 'string' && NOT_PLAIN_JSON.test(cell) ? parseLiteral(cell, scalarOf) : parseList(cell);
  } catch {
    return cell;
  }
}

/** A script or a list, out of any JSON text and wrappers, with the objects that it was in. */
function opened(cell: unknown, around: Values[] = []): { tests: unknown; around: Values[] } {
  const value = parsed(unpacked(cell));
  // DeepCoder writes a script as JSON text too.
  if (typeof value === 'string' && /^"[^"\n]/.test(value)) {
    const quoted = parseCell(`[${value}]`);
    if (Array.isArray(quoted) && quoted.length === 1) return opened(quoted[0], around);
  }
  if (!isRecord(value)) return { tests: value, around };
  const [inputs, outputs] = [value.inputs ?? value.input, value.outputs ?? value.output];
  if (Array.isArray(inputs) && Array.isArray(outputs)) {
    const tests = inputs.map((input: unknown, at) => ({ input, output: outputs[at] as unknown }));
    return { tests, around: [value, ...around] };
  }
  const inner = WRAPPERS.map((name) => value[name]).find((one) => (one ?? '') !== '');
  return opened(inner, [value, ...around]);
}

function areTests(cell: unknown): boolean {
  // Most cells are gold answers, and are not parsed.
  if (typeof cell === 'string' && !/assert|input/.test(cell)) return false;
  const { tests } = opened(cell);
  const first: unknown = Array.isArray(tests) ? tests[0] : tests;
  return typeof first === 'string' ? ASSERTS.test(first) : isRecord(first) && 'input' in first && 'output' in first;
}

/** Whether a cell of the answers' column holds tests instead. */
export const holdsTests = (column: string, cell: unknown): boolean =>
  TRUTH_NAMES.some((name) => plainName(name) === plainName(column)) && areTests(cell);

/** `tests` is a script or a list. `around` has the objects that held it, innermost first, and last the row. */
export function testsOf({ columns, testsColumn }: Tested): { tests: unknown; around: Values[] } {
  const cellsOf = (names: string[]) =>
    names.map((name) => valueAt(columns, name)).filter((cell) => (cell ?? '') !== '');
  const cells = testsColumn
    ? cellsOf([testsColumn])
    : (TESTS_NAMES.map(cellsOf).find((found) => found.length > 0) ?? cellsOf(TRUTH_NAMES).filter(areTests).slice(0, 1));
  const parts = cells.map((cell) => opened(cell, [columns]));
  return parts.length === 1 ? parts[0]! : { tests: parts.flatMap(({ tests }) => tests ?? []), around: [columns] };
}

/** Why rlr cannot judge this row's programs, whatever its tests are. */
export function unrunnable(around: readonly Values[]): string | undefined {
  const row = around.at(-1)!;
  const declared =
    around
      .slice(0, -1)
      .map((one) => textAt(one, 'language'))
      .find(Boolean) ?? textAt(row, 'verification_info.language');
  const language =
    declared ?? LANGUAGE_NAMES.map((name) => textAt(row, name)).find((name) => OTHER_LANGUAGE.test(name ?? ''));
  if (language && !/^py/i.test(language))
    return `the row's language is ${language.slice(0, 40)}, and rlr runs only Python`;
  if (textAt(row, 'interaction_format')) return 'the problem is interactive';
  if (textAt(row, 'generated_checker'))
    return 'the problem has several right outputs, and rlr does not run its generated_checker';
  return undefined;
}

/** APPS gives some as lists of lines. */
function streamOf(value: unknown): string | undefined {
  const lines = (Array.isArray(value) ? value : [value]).map(textOf);
  return lines.includes(undefined) ? undefined : lines.join('\n').replaceAll('\0number ', '');
}

function callSuite(name: string, items: Values[]): Suite | string {
  if (!PYTHON_NAME.test(name)) return 'the fn_name is not a name';
  // APPS puts each result in a list for some sources and not for others, and no row says which.
  const wrapped = items.every(({ output }) => Array.isArray(output) && output.length === 1);
  const cases: Case[] = [];
  for (const { input, output } of items) {
    if (typeof input === 'string') {
      const [args, results] = [
        `[${input.trim().split('\n').join()}]`,
        `[${typeof output === 'string' ? output : unmarked(output)}]`,
      ];
      if (!jsonIn(args) || !jsonIn(results)) return `a test of ${name} is not JSON, with one argument on each line`;
      cases.push({ name, args, results });
    } else if (Array.isArray(input)) {
      const results = unmarked(wrapped ? [(output as unknown[])[0], output] : [output]);
      cases.push({ name, args: unmarked(input), results });
    } else return `a test of ${name} has no list of arguments`;
  }
  return { cases, entries: [name, 'Solution'] };
}

/** Inputs with their outputs: of a function where one is named, and otherwise of the whole program. */
export function pairedSuite(items: unknown[], around: readonly Values[]): Suite | string {
  const unpaired = 'a test is neither code, nor an `input` with an `output`';
  const pairs = items.map((item) => ({ input: valueAt(item, 'input'), output: valueAt(item, 'output') }));
  if (pairs.some(({ input, output }) => input === undefined || output === undefined)) return unpaired;
  const kind = textAt(items[0], 'testtype', 'type') ?? '';
  const name = [items[0], ...around].map((one) => textAt(one, ...FUNCTION_NAMES)).find(Boolean);
  if (name && !kind.startsWith('stdin')) return callSuite(name.trim(), pairs);
  if (kind.startsWith('function')) return 'the tests are functional, but no fn_name names the function';
  const cases = pairs.map(({ input, output }) => ({ input: streamOf(input), output: streamOf(output) }));
  return cases.some(({ input, output }) => input === undefined || output === undefined)
    ? unpaired
    : { cases: cases as Case[] };
}
