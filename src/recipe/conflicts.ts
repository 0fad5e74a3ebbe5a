// Refuses keys that are each valid, but cannot work together.
import { parseRewardFormulas } from '../parts/shared/mixture/formulas.js';
import { ROUND_MODEL } from '../parts/shared/round.js';
import { UserError } from '../util/errors.js';
import { checkRewardDatasets, requireEveryPartScored } from './datasets.js';
import { originOf, placeAt } from './origins.js';
import type { Tree } from './origins.js';
import type { DpoStage, RlStage, SftStage, Stage } from './schema.js';

async function checkRl(resolved: RlStage, stage: Tree): Promise<void> {
  const { algorithm, rewards, rollout, updates, advantage, shapers, losses, dataset } = resolved;
  checkRewardDatasets(rewards, dataset);
  requireEveryPartScored(rewards, dataset);
  const adapts = [...shapers, ...losses].some(({ type, target }) => type === 'kl' && target !== undefined);
  if (algorithm.kl === 0 && algorithm.kl_target !== undefined && !adapts)
    throw new UserError('kl_target needs a `kl` above 0 to start from.', placeAt(stage, ['algorithm', 'kl_target']));
  await parseRewardFormulas(rewards, originOf);
  if (updates.minibatches > rollout.prompts) {
    const problem = `minibatches is ${updates.minibatches}, but a step has only ${rollout.prompts} prompts to share out.`;
    throw new UserError(problem, placeAt(stage, ['updates', 'minibatches']));
  }
  const moving = losses.find(({ type, reference }) => type === 'preference' && reference === ROUND_MODEL);
  if (moving && updates.round === undefined)
    throw new UserError('the reference "round" needs rounds. Set updates.round.', originOf(moving, 'reference'));
  if (advantage.type === 'group' && rollout.group === 1) {
    throw new UserError(
      'rollout.group must be at least 2: a lone rollout has nothing to be compared with.',
      placeAt(stage, ['rollout', 'group']),
    );
  }
  if (advantage.type === 'group' && advantage.per_reward && shapers.length > 0) {
    throw new UserError(
      'advantage.per_reward compares only the rewards themselves, so shapers would do nothing. Put KL in the loss.',
      placeAt(stage, ['shapers']),
    );
  }
}

function checkLosses({ type, losses }: SftStage | DpoStage): void {
  const [unfit, problem] =
    type === 'dpo'
      ? ['cross-entropy', "would teach the rejected replies too. Set the preference loss's sft_weight instead"]
      : ['preference', 'needs pairs of replies. Set type: dpo'];
  const loss = losses.find((one) => one.type === unfit);
  if (loss) throw new UserError(`in a stage of type ${type}, the ${unfit} loss ${problem}.`, originOf(loss, 'type'));
}

/** `written` is the same stage, with the places that its keys were written at. */
export async function refuseConflicts(stage: Stage, written: Tree): Promise<void> {
  if (stage.type === 'rl') await checkRl(stage, written);
  if (stage.type === 'sft' || stage.type === 'dpo') checkLosses(stage);
}
