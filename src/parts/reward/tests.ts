import { sandboxOption } from '../../code/settings.js';
import { Choice, definePart, Options } from '../define.js';
import type { Completion, DetailedScore } from '../scores.js';
import { missingGold } from '../shared/rewards/scoring.js';

export default definePart({
  seam: 'reward',
  type: 'tests',
  summary:
    "Runs the completion's program against the row's tests, in the sandbox. Other parts find each test's result in its `checks`.",
  formula: '1 if every test passes, else 0; missing where the row has no tests that can be run',
  options: Options({
    credit: Choice(['all', 'each'], {
      default: 'all',
      description: '`all` pays only when every test passes; `each` pays the share that do.',
    }),
    sandbox: sandboxOption('Laid over `dataset.sandbox`.'),
  }),
  async create({ credit, sandbox }, { name }) {
    const [{ languageOf, suiteOf, verdictOf }, { passRate, requireTests, testProgram }] = await Promise.all([
      import('../../data/tests.js'),
      import('../shared/rewards/programs.js'),
    ]);
    async function scoreOne({ text, problem, turns }: Completion, signal?: AbortSignal): Promise<DetailedScore> {
      const suite = suiteOf(problem);
      if (typeof suite === 'string') return missingGold(suite);
      // Where an environment takes programs, a turn of another kind submits none.
      const submitted = turns?.findLast(({ info }) => info?.checks)?.text ?? text;
      const program = languageOf(problem).programIn(submitted, suite);
      const results = await testProgram(program, suite, problem, signal, sandbox);
      const { correct, reason, missing } = verdictOf(results, program);
      if (missing) return missingGold(reason);
      const value = credit === 'each' ? passRate(results) : Number(correct);
      return { value, reason, checks: results.map(({ passed }) => passed) };
    }
    return {
      writes: ['checks'],
      range: credit === 'each' ? [0, 1] : undefined,
      preflight: (setting) => requireTests(setting, `the reward "${name}"`, sandbox),
      score: (completions, { signal }) => Promise.all(completions.map((one) => scoreOne(one, signal))),
    };
  },
});
