import { readFileSync } from 'node:fs';
import type { ResidentPool } from '../../code/resident.js';
import { DEFAULT_SANDBOX, sandboxOption } from '../../code/settings.js';
import type { SandboxSettings } from '../../code/settings.js';
import { taskOf } from '../../data/mix.js';
import type { Problem } from '../../data/types.js';
import { groupBy, isRecord } from '../../util/collections.js';
import { activePython } from '../../worker/python.js';
import { definePart, Options, Type } from '../define.js';
import type { Completion, DetailedScore, RewardContext } from '../scores.js';
import type { Call } from '../shared/external/batches.js';
import { batchingOptions } from '../shared/external/options.js';
import { extractOption, missingGold } from '../shared/rewards/scoring.js';

/** A task's sums of shares may fall short of 1 by rounding. */
const FULL_MARKS = 1 - 1e-9;

type Data = Pick<RewardContext, 'task' | 'dataset'>;

const isOwn = (problem: Problem): boolean => isRecord(problem.columns.reasoning_gym);

const pythonOf = (problem: Problem, { task, dataset }: Data): string | undefined =>
  (task ? taskOf(task, problem) : (dataset?.mix?.[problem.dataset ?? ''] ?? dataset))?.python;

export default definePart({
  seam: 'reward',
  type: 'reasoning-gym',
  summary: "Pays what a Reasoning Gym task's own `score_answer` gives the text in the last `<answer>` tags.",
  formula: 'score_answer(answer, entry), from 0 to 1; missing for a row that no `reasoning-gym:` dataset made',
  source: 'Stojanovski et al. 2025, Reasoning Gym',
  options: Options({
    extract: extractOption('Without the tags, `strict` pays 0, and `lenient` scores the whole completion.'),
    partial: Type.Boolean({ default: true, description: "Whether to pay a task's partial credit, or else 0 or 1." }),
    sandbox: sandboxOption("Laid over `dataset.sandbox`. Its `python` is by default the dataset's."),
    ...batchingOptions(2, 'The most processes at once.'),
  }),
  async create(options, { name }) {
    const { ResidentPool } = await import('../../code/resident.js');
    const { requireSandbox } = await import('../../code/sandbox.js');
    const { GYM_FILE } = await import('../../data/reasoning-gym.js');
    const { scoreInBatches } = await import('../shared/external/batches.js');
    const { someProblems } = await import('../shared/rewards/programs.js');
    const [label, lenient] = [`the reward "${name}"`, options.extract === 'lenient'];
    /** By their settings as JSON, since each part of a mix has its own. */
    const pools = new Map<string, ResidentPool>();
    const settingsOf = (problem: Problem, data: Data): SandboxSettings => ({
      ...problem.sandbox,
      python: pythonOf(problem, data) ?? activePython(),
      ...options.sandbox,
    });
    function callWith(key: string): Call {
      const settings = JSON.parse(key) as SandboxSettings;
      if (!pools.has(key)) pools.set(key, new ResidentPool(readFileSync(GYM_FILE, 'utf8'), settings, label));
      return async (batch, signal) => {
        const rows = batch.map(({ text, problem }) => ({ text, lenient, origin: problem.columns.reasoning_gym }));
        const request = { rows, seconds: settings.seconds ?? DEFAULT_SANDBOX.seconds };
        const heard = await pools.get(key)!.call(request, options.timeout, signal);
        return 'lost' in heard ? { failure: heard.lost, retry: 'costly' } : (heard.reply as { scores: unknown[] });
      };
    }
    const paid = (score: DetailedScore): DetailedScore => {
      if (score.value === null) return score;
      const solved = Number(score.value >= FULL_MARKS);
      return { ...score, value: options.partial ? score.value : solved, metrics: { solved } };
    };
    return {
      async preflight(setting) {
        for (const problem of someProblems(setting).filter(isOwn)) await requireSandbox(settingsOf(problem, setting));
      },
      async score(completions, context) {
        const own = completions.filter(({ problem }) => isOwn(problem));
        const byCompletion = new Map<Completion, DetailedScore>();
        for (const [key, some] of groupBy(own, ({ problem }) => JSON.stringify(settingsOf(problem, context)))) {
          const scores = await scoreInBatches(some, callWith(key), options, label, context.signal);
          some.forEach((one, at) => byCompletion.set(one, paid(scores[at]!)));
        }
        return completions.map((one) => byCompletion.get(one) ?? missingGold('this row is not from Reasoning Gym'));
      },
      async close() {
        for (const pool of pools.values()) await pool.close();
      },
    };
  },
});
