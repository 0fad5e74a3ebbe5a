// One step of a reward-model or prm stage.
import type { Scorer } from '../../model/scorer.js';
import { readoutFor } from '../../parts/shared/losses/combine.js';
import { scorerNamed } from '../../parts/shared/scorer/read.js';
import type { ScorerStage } from '../../recipe/schema.js';
import { range } from '../../util/collections.js';
import { sum } from '../../util/numbers.js';
import { supervisedTrainer } from '../supervised.js';
import type { PartRack, Trainer } from '../trainer.js';
import { scorerExamples } from './batch.js';
import { lengthBaselines, measureTerm } from './measure.js';
import { samplesReplies } from './replies.js';

/** Held-out problems to measure on by default, where their completions or labels must be sampled. */
const SAMPLED_HELD_OUT = 128;

/** Gram-Schmidt within each member, from its last head to its first. */
function orthonormalise(weights: Float32Array, { heads, members }: Scorer): void {
  const width = weights.length / (heads.length * members);
  const dot = (a: Float32Array, b: Float32Array): number => sum(a.map((value, at) => value * b[at]!));
  for (const member of range(members)) {
    const rows = heads
      .map((_, head) => weights.subarray((head * members + member) * width).subarray(0, width))
      .reverse();
    rows.forEach((row, head) => {
      for (const other of rows.slice(0, head)) {
        const along = dot(row, other);
        row.forEach((value, at) => (row[at] = value - along * other[at]!));
      }
      const length = Math.sqrt(dot(row, row)) || 1;
      row.forEach((value, at) => (row[at] = value / length));
    });
  }
}

export async function scorerTrainer(stage: ScorerStage, rack: PartRack): Promise<Trainer> {
  const trainer = await supervisedTrainer(stage, rack, {
    scores: true,
    heldOutLimit: samplesReplies(stage) ? SAMPLED_HELD_OUT : undefined,
    examplesOf: (problems, context) => scorerExamples(stage, problems, context),

    async afterUpdate(context) {
      if (stage.type !== 'reward-model' || !stage.scorer.orthonormal) return;
      const model = await scorerNamed('policy', context);
      await model.changeHead!((weights) => orthonormalise(weights, model.scorer));
    },

    async measure(problems, losses, context) {
      const model = await scorerNamed('policy', context);
      // Step 0 decides the draws, so that every measurement is on the same completions.
      const examples = await scorerExamples(stage, problems, { ...context, step: 0 }, true);
      if (examples.length === 0) return {};
      const current = await model.score(examples, readoutFor(losses, 1, model.tokenizer.size));
      const metrics: Record<string, number> = { loss: 0, ...lengthBaselines(model.scorer, examples, current) };
      for (const loss of losses) {
        const term = await loss.prepare(examples, { ...context, current });
        metrics.loss! += measureTerm(term, examples, current);
        Object.assign(metrics, term.metrics?.());
      }
      return metrics;
    },
  });
  if (samplesReplies(stage)) rack.add({ replies: { models: ['reference'] } });
  return trainer;
}
