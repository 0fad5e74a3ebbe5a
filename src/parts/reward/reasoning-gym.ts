import { taskOf } from '../../data/mix.js';
import type { MapReply } from '../../data/map.js';
import { isRecord } from '../../util/collections.js';
import type { WorkerPool } from '../../worker/pool.js';
import { describeFault } from '../../worker/protocol.js';
import { definePart, Options, Path, Type } from '../define.js';
import type { Completion, DetailedScore, RewardContext } from '../scores.js';
import type { Call } from '../shared/external/batches.js';
import { batchingOptions } from '../shared/external/options.js';
import { extractOption, missingGold } from '../shared/rewards/scoring.js';

/** A task's sums of shares may fall short of 1 by rounding. */
const FULL_MARKS = 1 - 1e-9;

const pythonOf = ({ problem }: Completion, { task, dataset }: RewardContext): string | undefined =>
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
    python: Type.Optional(
      Path(['python', 'python3'], { description: "The interpreter's path. By default, the dataset's." }),
    ),
    ...batchingOptions(2, 'The most processes at once.'),
  }),
  async create(options, { name }) {
    const { mapWorkers } = await import('../../data/map.js');
    const { GYM_FILE } = await import('../../data/reasoning-gym.js');
    const { scoreInBatches } = await import('../shared/external/batches.js');
    let pool: WorkerPool | undefined;
    let opened: Promise<void> | undefined;
    const lenient = options.extract === 'lenient';
    const call: Call = async (batch, signal) => {
      const rows = batch.map(({ text, problem }) => ({ text, lenient, origin: problem.columns.reasoning_gym }));
      const reply = await pool!.call<MapReply>({ rows, start: 0 }, signal);
      if ('failure' in reply) return reply;
      return reply.error ? { failure: describeFault(reply.error), retry: 'cheap' } : { scores: reply.results };
    };
    const paid = (score: DetailedScore): DetailedScore => {
      if (score.value === null) return score;
      const solved = Number(score.value >= FULL_MARKS);
      return { ...score, value: options.partial ? score.value : solved, metrics: { solved } };
    };
    return {
      async score(completions, context) {
        const own = completions.filter(({ problem }) => isRecord(problem.columns.reasoning_gym));
        if (own[0]) {
          const python = options.python ?? pythonOf(own[0], context);
          pool ??= mapWorkers(`${GYM_FILE}:score`, python, options.timeout, 'this reward');
          await (opened ??= pool.open());
        }
        const scores = await scoreInBatches(own, call, options, `the reward "${name}"`, context.signal);
        const byCompletion = new Map(own.map((one, at) => [one, paid(scores[at]!)]));
        return completions.map((one) => byCompletion.get(one) ?? missingGold('this row is not from Reasoning Gym'));
      },
      close: () => pool?.close(),
    };
  },
});
