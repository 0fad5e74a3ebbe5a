// What a stage asks of memory: its largest training batch, and all that it generates.
import type { ModelSource } from '../checkpoint/source.js';
import type { Bench } from '../data/types.js';
import type { Device } from '../device/types.js';
import { demandOf } from '../eval/benches.js';
import { blueprintOf } from '../families/catalog.js';
import { requireNeeds } from '../nn/needs.js';
import { memoryBudget, planMemory } from '../policy/memory.js';
import type { MemoryPlan, Workload } from '../policy/memory.js';
import { trainsScorer } from '../recipe/schema.js';
import type { Stage } from '../recipe/schema.js';
import type { UsableProblems } from './problems.js';
import { repliesPerRow, samplesReplies } from './scorer/replies.js';
import { PartRack } from './trainer.js';

export function planStageMemory(
  stage: Stage,
  source: ModelSource,
  benches: Bench[],
  device: Device,
  problems: UsableProblems,
  rack: PartRack,
  others: Pick<Workload, 'frozenCopies' | 'separate' | 'learners' | 'lora'>,
): MemoryPlan {
  const { memory, micro_batch: microBatch, recompute } = stage.train;
  const rl = stage.type === 'rl';
  const training = {
    prompts: rl ? stage.rollout.prompts : stage.train.batch,
    completionsPerPrompt: rl
      ? rack.mostReplies(stage.rollout.group)
      : trainsScorer(stage)
        ? repliesPerRow(stage)
        : stage.type === 'dpo'
          ? 2
          : 1,
    promptTokens: problems.longestPrompt,
    completionTokens: problems.longestCompletion,
  };
  const samples = rl || (trainsScorer(stage) && samplesReplies(stage));
  const generations = [...(samples ? [training] : []), ...benches.map((bench) => demandOf(bench, source))];
  const rounds =
    rl &&
    (stage.rollout.type !== 'groups' ||
      !!stage.rollout_steps?.length ||
      training.completionsPerPrompt > stage.rollout.group);
  for (const { config } of [source, ...(others.separate ?? [])]) requireNeeds(device, blueprintOf(config));
  const { optimizer } = device;
  const state = optimizer && {
    bits: rack.momentBits,
    ranks: optimizer.peers?.ranks ?? 1,
    dividesValues: optimizer.dividesValues,
  };
  return planMemory(
    // Only merging an adapter unties a head.
    ((others.lora && source.adapter?.base) ?? source).config,
    { training, generations, rounds, state, ...others, frozenTrunk: trainsScorer(stage) && stage.scorer.frozen_trunk },
    {
      budget: memoryBudget(memory, device.memory),
      memory: device.memory,
      microBatch,
      recompute,
    },
  );
}
