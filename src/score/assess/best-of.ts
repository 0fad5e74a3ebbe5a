// `rlr eval --best-of`: a policy's samples, reranked by a scorer.
import { copyKeysOf } from '../../data/identity.js';
import { distinctOf } from '../../eval/distinct.js';
import { chooseSubject, evaluate, openBenches } from '../../eval/evaluate.js';
import type { EvaluateOptions, EvaluateResult } from '../../eval/request.js';
import { seenAmong, seenByModel, seenByRun } from '../../eval/seen.js';
import { trainsScorer } from '../../recipe/schema.js';
import { readSamples } from '../../store/evaluations.js';
import { withStore } from '../../store/store.js';
import { groupBy } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { supervise } from '../../util/reporter.js';
import { rerank } from './reranking.js';
import type { Reranking } from './reranking.js';
import { findScorer, scoreGroups, seenByScorer } from './scorer.js';

export interface BestOfOptions extends EvaluateOptions {
  bestOf: number;
  /** As for `assessScorer`, or one of the run's rewards or earlier stages. By default, the run's own mixture. */
  scorer?: string;
}

export interface BestOfResult extends EvaluateResult {
  results: (EvaluateResult['results'][number] & { best_of: Reranking })[];
}

export async function evaluateBestOf(asked: BestOfOptions): Promise<BestOfResult> {
  const { bestOf, scorer, samples = bestOf } = asked;
  if (bestOf < 2 || samples < bestOf) throw new UserError('--best-of must be at least 2, and no more than --samples.');
  const options = { ...asked, samples };
  const quiet = { ...options, reporter: undefined };
  const { run, recipe } = await chooseSubject(quiet);
  if (!run && scorer === undefined) throw new UserError('--best-of needs a --scorer, unless it evaluates a run.');
  if (run && trainsScorer(run.recipe))
    throw new UserError(
      `${run.name} is a scorer. Name the policy first: rlr eval <run> --best-of ${bestOf} --scorer ${run.name}`,
    );
  const rewards = await findScorer(scorer, run);
  const benches = await openBenches(quiet, recipe);
  const unchecked = benches.find(({ checker }) => checker === 'none');
  if (unchecked) throw new UserError(`--best-of measures accuracy, and ${unchecked.name} has no answers.`);
  const evaluated = await evaluate({ ...options, unscored: true });
  const results: BestOfResult['results'] = [];
  for (const [at, { problems }] of benches.entries()) {
    const result = evaluated.results[at]!;
    const { stored, seen } = await withStore(options, 'read', async (store) => ({
      stored: readSamples(store, result.id),
      seen: [
        ...(await (run
          ? seenByRun(store, run, supervise(quiet))
          : seenByModel(store, evaluated.model, supervise(quiet)))),
        ...(await seenByScorer(store, scorer ?? '', supervise(options))),
      ],
    }));
    const rows = [...groupBy(stored, ({ problem }) => problem).values()];
    const { unseen } = distinctOf(copyKeysOf(problems), await seenAmong(problems, seen, options.signal));
    if (unseen.length === 0)
      throw new UserError(
        `the policy or the scorer was trained on every problem of ${result.bench}. Name another --bench.`,
      );
    const groups = unseen.map(([first]) => rows[first!]!);
    const completions = groups.map((own) =>
      own.map(({ problem, text, finish }) => ({
        problem: problems[problem]!,
        text,
        finish: finish === 'stop' ? finish : ('length' as const),
      })),
    );
    const marked = await scoreGroups(rewards, completions, options);
    const ranked = groups.map((own, group) =>
      own.map(({ correct, length }, sample) => ({
        score: marked[group]![sample]!.score,
        correct: correct === 1,
        length,
      })),
    );
    results.push({ ...result, best_of: rerank(ranked, bestOf) });
  }
  return { ...evaluated, results };
}
