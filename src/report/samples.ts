// `rlr samples`: the stored completions of a run that meet a condition.
import { withStore } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { chooseRun } from './choose.js';
import type { SamplesOptions, SamplesResult } from './sample.js';
import { searchEvaluation } from './search-evaluation.js';
import { searchRollouts } from './search-rollouts.js';

const DEFAULT_LIMIT = 10;

export function samples(options: SamplesOptions = {}): Promise<SamplesResult> {
  const { bench, stage, limit = DEFAULT_LIMIT } = options;
  return withStore(options, 'read', async (store) => {
    const run = chooseRun(store, options.run);
    if (bench === undefined) return searchRollouts(store, run, { ...options, limit });
    if (stage !== undefined && stage !== run.recipe.name)
      throw new UserError('only the last stage has evaluations, so --bench cannot go with --stage.');
    return searchEvaluation(store, run, { ...options, bench, limit });
  });
}
