// What the parts that test a completion's program share.
import type { SandboxSettings } from '../../../code/settings.js';
import type { Suite, TestResult } from '../../../code/types.js';
import { hasTests, languageOf, suiteOf } from '../../../data/tests.js';
import type { Problem } from '../../../data/types.js';
import { UserError } from '../../../util/errors.js';
import { spacedItems } from '../../../util/lazy-list.js';
import type { Setting } from '../../part.js';

const INSPECTED_PROBLEMS = 200;

/** Some training problems, spread over all of them. */
export const someProblems = ({ problems }: Setting): Problem[] => spacedItems(problems, INSPECTED_PROBLEMS);

/** Refuses data with no tests, and a machine that cannot run them. */
export async function requireTests(setting: Setting, part: string, sandbox?: SandboxSettings): Promise<void> {
  const problems = someProblems(setting);
  const tested = problems.filter(hasTests);
  if (tested.length === 0) {
    const why = suiteOf(problems[0]!) as string;
    throw new UserError(`${part} needs tests in the data, and in ${setting.task.name} ${why}. See docs/code.md.`);
  }
  for (const problem of tested) await languageOf(problem).require({ ...problem.sandbox, ...sandbox });
}

/** Where there is no program, every test fails. */
export async function testProgram(
  program: string | null,
  suite: Suite,
  problem: Problem,
  signal?: AbortSignal,
  own?: SandboxSettings,
): Promise<TestResult[]> {
  const [language, sandbox] = [languageOf(problem), { ...problem.sandbox, ...own }];
  await language.require(sandbox);
  const results = await language.test(program ?? '', suite, { sandbox, signal });
  if (program !== null || results[0]?.ungradable) return results;
  return results.map(() => ({ passed: false, detail: 'the completion has no program' }));
}

export const passRate = (results: readonly TestResult[]): number =>
  results.length > 0 ? results.filter(({ passed }) => passed).length / results.length : 0;
