// From rewards to advantages and weights. What a part returns for a rollout is put on that rollout at once.
import type { AdvantageEstimator, AdvantageModifier, BatchContext, ScoredRollout, Shaper } from '../../parts/seams.js';
import { Batch } from './batch.js';

function assign<Value>(batch: Batch, values: readonly Value[], put: (rollout: ScoredRollout, value: Value) => unknown) {
  batch.groups.flat().forEach((rollout, index) => put(rollout, values[index]!));
  batch.keep(batch.groups);
}

function putAdvantages(rollout: ScoredRollout, values: ArrayLike<number>): void {
  rollout.advantages = values instanceof Float32Array ? values : Float32Array.from(values);
}

export async function shape(batch: Batch, shaper: Shaper, context: BatchContext): Promise<void> {
  assign(batch, await shaper.shape(batch.groups, context), (rollout, added) => {
    rollout.tokenRewards = Array.from(added, (reward, at) => reward + (rollout.tokenRewards?.[at] ?? 0));
  });
}

export async function estimate(batch: Batch, estimator: AdvantageEstimator, context: BatchContext): Promise<void> {
  assign(batch, await estimator.estimate(batch.groups, context), putAdvantages);
}

export async function modify(batch: Batch, modifier: AdvantageModifier, context: BatchContext): Promise<void> {
  const given = () => [batch.groups.flat().map(({ advantages }) => advantages!), batch.groups, context] as const;
  if (modifier.keep) batch.keep(await modifier.keep(batch.groups, context));
  if (modifier.modify) assign(batch, await modifier.modify(...given()), putAdvantages);
  if (modifier.weigh) assign(batch, await modifier.weigh(...given()), (rollout, factor) => (rollout.weight *= factor));
}
