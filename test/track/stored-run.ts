// A run put straight into a store, with figures that tell which step they are of.
import { join } from 'node:path';
import { loadRecipe } from '../../src/recipe/load.js';
import { attachEvaluation, completeEvaluation, openEvaluation } from '../../src/store/evaluations.js';
import { createRun, setStatus } from '../../src/store/runs.js';
import { recordStep } from '../../src/store/steps.js';
import { Store } from '../../src/store/store.js';
import { TINY } from '../support/cli.js';
import { scratch } from '../support/scratch.js';

export async function storedRun(t, set = []) {
  const folder = scratch(TINY);
  const { recipe } = await loadRecipe({ recipe: join(folder, 'tiny.yaml'), set });
  const store = new Store({ store: join(folder, 'runs') }, 'write');
  t.after(() => store.close());
  const about = { group: 'trio', recipe, inputs: {}, environment: {} };
  const { run, lock } = createRun(store, { name: 'one', stem: '' }, about);
  lock.release();
  setStatus(store, run, 'finished');
  return {
    ...{ folder, store, run },
    options: { store: store.folder, subjects: ['one'] },
    step: (stage, step, metrics = { loss: step / 8 }, seconds = 0.5) =>
      recordStep(store, run, stage, { step, seconds, metrics }),
    /** With `limit`, as `rlr eval` would. */
    evaluate(step, figures = {}, limit) {
      const [bench, settings] = [join(folder, 'held.jsonl'), { problems: limit ?? 32 }];
      const key = `${step} ${limit}`;
      const id = openEvaluation(store, { key, bench, weightsSha256: key, settings, device: 'cpu' });
      completeEvaluation(store, id, { bench, ...settings, accuracy: step / 16, pass_at_k: {}, ...figures });
      attachEvaluation(store, run, step, id, limit !== undefined);
    },
  };
}
