// Refuses keys that are each valid, but cannot work together.
import { findPart } from '../parts/registry.js';
import { parseRewardFormulas } from '../parts/shared/mixture/formulas.js';
import { UserError } from '../util/errors.js';
import { checkRewardDatasets, requireEveryPartScored } from './datasets.js';
import { originOf, placeAt } from './origins.js';
import type { Tree } from './origins.js';
import { partsOf } from './schema.js';
import type { Stage } from './schema.js';

/** `written` is the same stage, with the places that its keys were written at. */
export async function refuseConflicts(stage: Stage, written: Tree): Promise<void> {
  if (stage.type === 'rl') {
    const { rewards, dataset, updates, rollout } = stage;
    checkRewardDatasets(rewards, dataset);
    requireEveryPartScored(rewards, dataset);
    await parseRewardFormulas(rewards, originOf);
    if (updates.minibatches > rollout.prompts) {
      const problem = `minibatches is ${updates.minibatches}, but a step has only ${rollout.prompts} prompts to share out.`;
      throw new UserError(problem, placeAt(written, ['updates', 'minibatches']));
    }
  }
  for (const { seam, spec } of partsOf(stage)) {
    const { problem, at = [] } = (await findPart(seam, spec.type)).conflict?.(spec, stage) ?? {};
    if (problem) throw new UserError(problem, Array.isArray(at) ? placeAt(written, at) : originOf(spec, at));
  }
}
