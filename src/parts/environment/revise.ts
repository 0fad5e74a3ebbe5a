import { lastTagged } from '../../code/reply.js';
import { isStream } from '../../code/types.js';
import type { Case, Suite } from '../../code/types.js';
import { languageOf, referenceOf, suiteOf } from '../../data/tests.js';
import { UserError } from '../../util/errors.js';
import { Choice, definePart, Options } from '../define.js';
import type { Episode, EpisodeContext, Reaction } from '../shared/episode/types.js';
import { passRate, requireTests, someProblems, testProgram } from '../shared/rewards/programs.js';

const PART = 'the environment "revise"';
const MOST_WRITTEN_TESTS = 16;

function episodeOf(whose: 'row' | 'written', suite: Suite, { problem, training, signal }: EpisodeContext): Episode {
  const language = languageOf(problem);
  const wording = language.feedback;
  const run = (program: string | null, cases: Case[]) => testProgram(program, { ...suite, cases }, problem, signal);
  let program: string | null = null;
  let awaitsTests = false;

  async function verdictOn(cases: Case[]): Promise<Reaction> {
    if (cases.length === 0) return { observation: wording.noTests };
    const failures = (await run(program, cases)).flatMap(({ passed, detail }, at) =>
      passed ? [] : { test: language.show(cases[at]!), detail },
    );
    return failures.length === 0 ? { done: true } : { observation: wording.failed(failures, cases.length) };
  }

  async function takeProgram(text: string): Promise<Reaction> {
    program = language.programIn(text, suite);
    const results = await run(program, suite.cases);
    if (results[0]?.ungradable) return { done: true, info: { ungradable: results[0].detail! } };
    const [reward, checks] = [passRate(results), results.map(({ passed }) => passed)];
    awaitsTests = whose === 'written';
    return {
      ...(awaitsTests ? { observation: wording.askForTests } : await verdictOn(suite.cases)),
      ...{ reward, success: reward === 1, action: program ?? '' },
      info: { checks, pass_rate: reward, malformed: lastTagged(text, 'code') === undefined },
    };
  }

  async function takeTests(text: string): Promise<Reaction> {
    awaitsTests = false;
    const tagged = lastTagged(text, 'test');
    const written = language.casesIn(tagged ?? text).slice(0, MOST_WRITTEN_TESTS);
    const reference = referenceOf(problem);
    const results = reference === undefined || written.length === 0 ? [] : await run(reference, written);
    // An evaluation must not lean on the reference, so there a wrong test misleads.
    const used = training && reference !== undefined ? written.filter((_, at) => results[at]!.passed) : written;
    const reward = passRate(results);
    return { ...(await verdictOn(used)), reward, info: { valid_tests: reward, malformed: tagged === undefined } };
  }

  return {
    observation: wording.opening[whose],
    step: (text, calls) => (calls.length > 0 ? {} : awaitsTests ? takeTests(text) : takeProgram(text)),
  };
}

export default definePart({
  seam: 'environment',
  type: 'revise',
  summary:
    'The policy writes a program in `<code>` tags, is shown the tests that fail, and revises it until none does. ' +
    "A program's turn earns the share of the row's tests that it passes, and the last program decides success. " +
    'A turn has `info.malformed`, and `info.pass_rate` and `info.checks`, or `info.valid_tests`.',
  source: 'ReVeal (Jin et al. 2025), for `written`',
  options: Options({
    tests: Choice(['row', 'written'], {
      default: 'row',
      description:
        "Whose tests it is shown. With `written`, the row's stay hidden: every second turn writes tests in `<test>` " +
        'tags, and earns the share that the reference solution passes. Training runs only those.',
    }),
  }),
  create: ({ tests: whose }) => ({
    stops: ['</code>', '</test>'],
    async preflight(setting) {
      await requireTests(setting, PART);
      if (whose === 'row') return;
      const problems = someProblems(setting);
      if (problems.every((problem) => referenceOf(problem) === undefined))
        throw new UserError(`${PART} checks written tests on reference solutions, in a column "code" or "completion".`);
      const readsInput = problems.some((problem) => {
        const suite = suiteOf(problem);
        return languageOf(problem).name === 'python' && typeof suite !== 'string' && suite.cases.some(isStream);
      });
      if (readsInput) throw new UserError(`${PART} takes written tests of functions, not of programs that read input.`);
    },
    reset(context) {
      const suite = suiteOf(context.problem);
      if (typeof suite === 'string')
        throw new UserError(`${PART} cannot pose problem ${context.problem.id}: ${suite}.`);
      return episodeOf(whose, suite, context);
    },
  }),
});
