// A row's tests, and the checker that runs them.
import { leftOpen } from '../code/fences.js';
import type { Language } from '../code/language.js';
import { faultsIn, python } from '../code/python.js';
import type { Suite, TestResult } from '../code/types.js';
import { unfaithful } from '../code/unfaithful.js';
import { noAnswer } from '../grade/types.js';
import type { Verdict } from '../grade/types.js';
import { UserError } from '../util/errors.js';
import { labLanguage } from './generated.js';
import { pairedSuite, PYTHON_NAME, testsOf, textAt, unrunnable } from './test-forms.js';
import type { Tested } from './test-forms.js';
import type { Bench, Checker, Problem, Values } from './types.js';

const REFERENCE_NAMES = ['canonical_solution', 'code', 'solution', 'gold_standard_solution'];
const SETUP_NAMES = ['test_setup_code', 'test_setup'];
const SURVEYED_AT_ONCE = 256;
const CLASS = /^class +(\w+)/gm;

/** In any other form, such as inside a string, the word checks nothing. */
const ASSERTION = /(^|[:;])[ \t]*(assert|raise)\b|\bassert\w+\(|\.raises\(/m;

const namesIn = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, name]) => name!);

export const hasTests = (problem: Tested): boolean => typeof suiteOf(problem) !== 'string';

export const languageOf = ({ columns }: Pick<Problem, 'columns'>): Language =>
  columns.language === 'lab' ? labLanguage() : python;

export const requireRunnable = (problem: Problem): Promise<void> => languageOf(problem).require(problem.sandbox);

/** The program of the reference solution. */
export function referenceOf(problem: Problem): string | undefined {
  const completion = textAt(problem.columns, ...REFERENCE_NAMES) ?? problem.completion;
  return completion === undefined ? undefined : (languageOf(problem).programIn(completion) ?? undefined);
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

function listedSuite(items: unknown, around: readonly Values[]): Suite | string {
  if (!Array.isArray(items) || items.length === 0) return 'the row has no tests';
  if (!items.every((item) => typeof item === 'string')) return pairedSuite(items, around);
  if (items.some(isUncalled)) return 'a listed test only defines a test: give them as one script';
  return items.every((item) => ASSERTION.test(item)) ? { cases: items } : 'a test asserts nothing';
}

/** Or why the row has none that can be run. */
export function suiteOf(problem: Tested & Partial<Pick<Problem, 'prompt'>>): Suite | string {
  const { columns, prompt: asked = '' } = problem;
  const { tests, around } = testsOf(problem);
  const refusal = unrunnable(around);
  if (refusal) return refusal;
  const called = textAt(columns, 'entry_point')?.trim();
  const entry = called?.replace(/^Solution\(\)\.\w+$/, 'Solution');
  if (entry !== undefined && !PYTHON_NAME.test(entry)) return 'the entry_point is not a name';
  const suite = typeof tests === 'string' ? scriptSuite(tests, called) : listedSuite(tests, around);
  if (typeof suite === 'string') return suite;
  const [reference = '', given = ''] = [REFERENCE_NAMES, SETUP_NAMES].map((names) => textAt(columns, ...names));
  const setup = [given, suite.setup].filter(Boolean).join('\n');
  const tested = [setup, ...suite.cases.filter((test) => typeof test === 'string')].join('\n');
  const fault = unfaithful(tested);
  if (fault && languageOf({ columns }) === python) return fault;
  const defined = namesIn(reference, /^def +(\w+)/gm);
  const prompt = textAt(columns, 'prompt');
  return {
    cases: suite.cases,
    setup,
    given,
    classes: [...namesIn(reference, CLASS), ...(/class/i.test(prompt ?? '') ? namesIn(prompt!, /\b([A-Z]\w*)/g) : [])],
    starter: entry && prompt?.includes(`def ${entry}(`) ? prompt : '',
    opened: leftOpen(typeof asked === 'string' ? asked : (asked.at(-1)?.content ?? '')),
    entries: suite.entries ?? (entry ? [entry] : defined.filter((name) => new RegExp(`\\b${name} *\\(`).test(tested))),
  };
}

/** Without the rows that no program could pass. It looks no further than `limit` needs. */
export async function withoutUngradable(bench: Bench, limit = Infinity, signal?: AbortSignal): Promise<Bench> {
  const [problems, rejected, rest] = [[] as Problem[], [...bench.rejected], [...bench.problems]];
  while (rest.length > 0 && problems.length < limit) {
    const some = rest.splice(0, Math.min(SURVEYED_AT_ONCE, limit));
    const tested = some.filter((problem) => languageOf(problem) === python && hasTests(problem));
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

function submission(completion: string, problem: Problem) {
  const [suite, language] = [suiteOf(problem), languageOf(problem)];
  if (typeof suite === 'string') return { correct: false, extracted: null, reason: suite, missing: true } as const;
  const program = language.programIn(completion, suite);
  const judge = (results: TestResult[]): Verdict =>
    program === null && !results[0]?.ungradable
      ? noAnswer('the completion has no program')
      : verdictOf(results, program);
  return { language, program: program ?? '', suite, judge };
}

export const checkTests: Checker = Object.assign(
  (completion: string, problem: Problem): Verdict => {
    const found = submission(completion, problem);
    return found.judge ? found.judge(found.language.testNow(found.program, found.suite, problem.sandbox)) : found;
  },
  {
    async later(completion: string, problem: Problem, _: unknown, signal?: AbortSignal): Promise<Verdict> {
      const found = submission(completion, problem);
      if (!found.judge) return found;
      return found.judge(await found.language.test(found.program, found.suite, { sandbox: problem.sandbox, signal }));
    },
  },
);
