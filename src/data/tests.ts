// A row's tests, and the checker that runs them.
import { labLanguage } from '../code/lab-language.js';
import { faultsIn, python } from '../code/python.js';
import { unfaithful } from '../code/unfaithful.js';
import type { Case, Language, Suite, TestResult } from '../code/types.js';
import type { Verdict } from '../grade/types.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { parseList } from './choices.js';
import { textOf, valueAt } from './names.js';
import type { Bench, Checker, Problem, Row } from './types.js';

type Values = Row['values'];

const TESTS_NAMES = ['tests', 'test_list', 'test', 'test_cases', 'input_output'];
const REFERENCE_NAMES = ['canonical_solution', 'code', 'solution'];
const SETUP_NAMES = ['test_setup_code', 'test_setup'];
const SURVEYED_AT_ONCE = 256;
const CLASS = /^class +(\w+)/gm;
const NO_PROGRAM: Verdict = { correct: false, extracted: null, reason: 'the reply has no program' };

/** In any other form, such as inside a string, the word checks nothing. */
const ASSERTION = /(^|[:;])[ \t]*(assert|raise)\b|\bassert\w+\(|\.raises\(/m;

const textAt = (values: Values, ...names: string[]): string | undefined =>
  names.map((name) => textOf(valueAt(values, name))).find((text) => text?.trim());
const namesIn = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, name]) => name!);
const testsCell = (values: Values): unknown =>
  TESTS_NAMES.map((name) => parseList(valueAt(values, name))).find((cell) => (cell ?? '') !== '');

export const hasTests = (values: Values): boolean => typeof suiteOf({ columns: values }) !== 'string';

export const languageOf = ({ columns }: Pick<Problem, 'columns'>): Language =>
  columns.language === 'lab' ? labLanguage : python;

export const requireRunnable = (problem: Problem): Promise<void> => languageOf(problem).require(problem.sandbox);

/** The program of the reference solution. */
export function referenceOf(problem: Problem): string | undefined {
  const reply = textAt(problem.columns, ...REFERENCE_NAMES) ?? problem.completion;
  return reply === undefined ? undefined : (languageOf(problem).programIn(reply) ?? undefined);
}

/** A case for each method of a unittest or pytest class. */
function testMethods(script: string): string[] | string {
  const cases: string[] = [];
  for (const [block, owner, bases = ''] of script.matchAll(/^class (\w+)(?:\(([^)]*)\))?:[^]*?(?=^[\w@]|(?![^]))/gm)) {
    const methods = [...block.matchAll(/^[ \t]+def (test\w*)\(\s*self\b([^)]*)\)/gm)];
    if (methods.length === 0 && !/\bTest|Test\b/.test(bases)) continue;
    if (!/TestCase$/.test(bases) && !owner!.startsWith('Test') && !script.includes(`(${owner}`)) continue;
    if (!/^((unittest\.)?TestCase|object|)$/.test(bases.trim())) return 'a class of tests inherits from another';
    if (!block.includes('patch') && methods.some(([, , more]) => /\w/.test(more!))) return 'a test takes fixtures';
    cases.push(...methods.map(([, name]) => `run_test(${owner}, "${name}")`));
  }
  return cases;
}

/** Tests in one text. Functions that nothing calls would pass any program, so they are called here. */
function scriptSuite(script: string, entry: string | undefined): Suite | string {
  if (!script.trim()) return 'the row has no tests';
  if (!ASSERTION.test(script)) return 'the tests assert nothing';
  if (/^def check\(/m.test(script) && !/^check\(/m.test(script))
    return entry
      ? { setup: script, cases: [`check(${entry})`] }
      : 'the tests define check(), but there is no entry_point';
  const functions = [...script.matchAll(/^def (test\w*)\(([^)]*)\)/gm)];
  if (functions.some(([, , parameters]) => parameters!.trim())) return 'a test function takes arguments';
  const methods = testMethods(script);
  if (typeof methods === 'string') return methods;
  const cases = [...functions.map(([, name]) => `${name}()`), ...methods];
  if (cases.length > 0) return { setup: script.replace(/^(unittest|pytest)\.main\(.*\)/gm, ''), cases };
  const lines = script.split(/\r?\n/).filter((line) => line.trim());
  return { cases: lines.every((line) => /^assert\b/.test(line)) ? lines : [script] };
}

const isUncalled = (test: string): boolean =>
  /\bTestCase\b|^class Test/m.test(test) ||
  [...test.matchAll(/^def (test\w*)/gm)].some(([, name]) => test.split(name!).length === 2);

function listedSuite(cell: unknown): Suite | string {
  const { inputs, outputs, fn_name: called } = isRecord(cell) ? cell : ({} as Values);
  if (called) return 'the tests call fn_name: write them as assertions';
  const paired = Array.isArray(inputs) && Array.isArray(outputs);
  const items: unknown = paired
    ? inputs.map((input: unknown, at) => ({ input, output: outputs[at] as unknown }))
    : cell;
  if (!Array.isArray(items) || items.length === 0) return 'the row has no tests';
  if (items.every((item) => typeof item === 'string')) {
    if (items.some(isUncalled)) return 'a listed test only defines a test: give them as one script';
    return items.every((item) => ASSERTION.test(item)) ? { cases: items } : 'a test asserts nothing';
  }
  const cases: Case[] = [];
  for (const item of items) {
    const [input, output] = ['input', 'output'].map((name) => textOf(valueAt(item, name)));
    if (input === undefined || output === undefined) return 'a test is neither code, nor an `input` with an `output`';
    if (valueAt(item, 'testtype') === 'functional') return 'the tests are functional: write them as assertions';
    cases.push({ input, output });
  }
  return { cases };
}

/** Or why the row has none that can be run. */
export function suiteOf({ columns }: Pick<Problem, 'columns'>): Suite | string {
  const [cell, entry] = [testsCell(columns), textAt(columns, 'entry_point')?.trim()];
  if (entry !== undefined && !/^[\p{L}_][\p{L}\p{N}_]*$/u.test(entry)) return 'the entry_point is not a name';
  const suite = typeof cell === 'string' ? scriptSuite(cell, entry) : listedSuite(cell);
  if (typeof suite === 'string') return suite;
  const [reference = '', given = ''] = [REFERENCE_NAMES, SETUP_NAMES].map((names) => textAt(columns, ...names));
  const setup = [given, suite.setup].filter(Boolean).join('\n');
  const fault = unfaithful([setup, ...suite.cases.filter((test) => typeof test === 'string')].join('\n'));
  if (fault && languageOf({ columns }) === python) return fault;
  const defined = namesIn(reference, /^def +(\w+)/gm);
  const tested = JSON.stringify(suite);
  const prompt = textAt(columns, 'prompt');
  return {
    cases: suite.cases,
    setup,
    given,
    classes: [...namesIn(reference, CLASS), ...(/class/i.test(prompt ?? '') ? namesIn(prompt!, /\b([A-Z]\w*)/g) : [])],
    starter: entry && prompt?.includes(`def ${entry}(`) ? prompt : '',
    entries: entry ? [entry] : defined.filter((name) => new RegExp(`\\b${name} *\\(`).test(tested)),
  };
}

/** Without the rows that no program could pass. It looks no further than `limit` needs. */
export async function withoutUngradable(bench: Bench, limit = Infinity, signal?: AbortSignal): Promise<Bench> {
  const [problems, rejected, rest] = [[] as Problem[], [...bench.rejected], [...bench.problems]];
  while (rest.length > 0 && problems.length < limit) {
    const some = rest.splice(0, Math.min(SURVEYED_AT_ONCE, limit));
    const tested = some.filter((problem) => languageOf(problem) === python && hasTests(problem.columns));
    const faults = await faultsIn(tested.map(suiteOf) as Suite[], { sandbox: some[0]!.sandbox, signal });
    for (const problem of some) {
      const reason = faults[tested.indexOf(problem)];
      if (reason) rejected.push({ id: problem.id, reason });
      else problems.push(problem);
    }
  }
  if (problems.length === 0) {
    const { id, reason } = rejected.at(-1)!;
    throw new UserError(`none of its rows can be graded. At row ${id}, ${reason}.`, { file: bench.name });
  }
  return { ...bench, problems: problems.concat(rest), rejected };
}

export function verdictOf(results: readonly TestResult[], program: string | null): Verdict {
  if (results[0]?.ungradable) return { correct: false, extracted: program, reason: results[0].detail!, missing: true };
  const failed = results.filter(({ passed }) => !passed);
  const passed = `${results.length - failed.length} of ${results.length} tests passed`;
  return {
    correct: failed.length === 0,
    extracted: program,
    reason: failed[0]?.detail ? `${passed} (${failed[0].detail})` : passed,
  };
}

function submission(reply: string, problem: Problem) {
  const [suite, language] = [suiteOf(problem), languageOf(problem)];
  if (typeof suite === 'string') return { correct: false, extracted: null, reason: suite, missing: true } as const;
  const program = language.programIn(reply, suite);
  const judge = (results: TestResult[]): Verdict =>
    program === null && !results[0]?.ungradable ? NO_PROGRAM : verdictOf(results, program);
  return { language, program: program ?? '', suite, judge };
}

export const checkTests: Checker = Object.assign(
  (reply: string, problem: Problem): Verdict => {
    const found = submission(reply, problem);
    return found.judge ? found.judge(found.language.testNow(found.program, found.suite, problem.sandbox)) : found;
  },
  {
    async later(reply: string, problem: Problem, _: unknown, signal?: AbortSignal): Promise<Verdict> {
      const found = submission(reply, problem);
      if (!found.judge) return found;
      return found.judge(await found.language.test(found.program, found.suite, { sandbox: problem.sandbox, signal }));
    },
  },
);
