// One step of preference training: each problem gives a group of two, its chosen completion and then its rejected one.
import type { Problem } from '../data/types.js';
import type { Example, StepContext } from '../parts/seams.js';
import type { DpoStage } from '../recipe/schema.js';
import { pairOf } from './preference.js';
import { supervisedTrainer } from './supervised.js';
import type { PartRack, Trainer } from './trainer.js';

async function pairsOf(problems: readonly Problem[], step: StepContext): Promise<Example[][]> {
  const { tokenizer } = await step.model('policy');
  return problems.map((problem, group) =>
    (pairOf(problem, step.task, tokenizer) ?? []).map((side) => ({ ...side, group })),
  );
}

export function dpoTrainer(stage: DpoStage, rack: PartRack): Promise<Trainer> {
  return supervisedTrainer(stage, rack, {
    examplesOf: async (problems, context) => (await pairsOf(problems, context)).flat(),

    // By the losses that compare completions.
    async measure(problems, losses, context) {
      const policy = await context.model('policy');
      const limit = Math.min(stage.train.max_tokens, policy.contextLength);
      const examples = (await pairsOf(problems, context))
        .filter((pair) => pair.every((example) => example.context.length + example.tokens.length <= limit))
        .flat();
      const metrics: Record<string, number> = {};
      if (examples.length === 0) return metrics;
      const current = await policy.score(examples, { temperature: context.temperature });
      for (const loss of losses.filter(({ scope }) => scope === 'group'))
        Object.assign(metrics, (await loss.prepare(examples, { ...context, current })).metrics?.());
      return metrics;
    },
  });
}
