// The parts of an RL stage.
import type { Part } from '../../parts/part.js';
import { RewardSet } from '../../parts/shared/mixture/reward-set.js';
import { originOf } from '../../recipe/origins.js';
import type { RlStage } from '../../recipe/schema.js';
import { nodesOf } from '../flow.js';
import { watchRanges } from '../outcome-range.js';
import { PartRack } from '../trainer.js';
import { RewardWatch } from './reward-watch.js';
import { Rounds } from './rounds.js';

const inOrder = <Own extends Part>(parts: Own[]): Own[] => parts.sort((a, b) => Number(!!a.last) - Number(!!b.last));

export async function openParts(stage: RlStage, rack: PartRack) {
  const sampler = await rack.create('sampler', stage.sampler);
  const steps = inOrder(await rack.createAll('rollout', [stage.rollout, ...(stage.rollout_steps ?? [])]));
  const rewards = await RewardSet.open(stage.rewards, stage.mixer, rack.context, (spec) => originOf(spec, 'type'));
  const watch = new RewardWatch((message) => rack.context.warn(message));
  rack.add({ ...rewards.parts, 'reward-watch': watch });
  const parts = {
    ...{ sampler, steps, rewards, watch },
    filters: await rack.createAll('filter', stage.filters),
    shapers: await rack.createAll('shaper', stage.shapers),
    estimator: await rack.create('advantage', stage.advantage),
    modifiers: inOrder(await rack.createAll('modifier', stage.modifiers)),
    losses: await rack.createAll('loss', stage.losses),
    optimizer: await rack.create('optimizer', stage.optimizer),
    rounds: stage.updates.round === undefined ? undefined : new Rounds(stage.updates),
  };
  if (parts.rounds) rack.add({ rounds: parts.rounds });
  return { ...parts, checkRanges: watchRanges(stage, await nodesOf(stage, rack)) };
}
