// The step that the stages sft, dpo, reward-model and prm share: deal problems, make examples of them, and update.
import { withoutCopies } from '../data/identity.js';
import type { Problem } from '../data/types.js';
import type { TokenOutputs } from '../model/types.js';
import type { Example, Loss, LossContext, StepContext } from '../parts/seams.js';
import type { RlStage, Stage } from '../recipe/schema.js';
import { firstItems } from '../util/lazy-list.js';
import { sum } from '../util/numbers.js';
import type { PartRack, Trainer } from './trainer.js';
import { update } from './update.js';

/** What one kind of stage does in its own way. */
export interface Supervised {
  examplesOf(problems: readonly Problem[], context: StepContext): Promise<Example[]>;
  /** It reads scores, not text: it has no entropy, and the last token of each example is a filler. */
  scores?: boolean;
  afterUpdate?(context: LossContext): Promise<void>;
  /** The metrics of a held-out split. */
  measure?(
    problems: readonly Problem[],
    losses: readonly Loss[],
    context: LossContext,
  ): Promise<Record<string, number>>;
  /** The problems of each split to measure, where the recipe sets no `eval.limit`. */
  heldOutLimit?: number;
}

export async function supervisedTrainer(
  stage: Exclude<Stage, RlStage>,
  rack: PartRack,
  own: Supervised,
): Promise<Trainer> {
  const sampler = await rack.create('sampler', stage.sampler);
  const losses = await rack.createAll('loss', stage.losses);
  const optimizer = await rack.create('optimizer', stage.optimizer);

  async function measureIfDue(context: LossContext): Promise<void> {
    const { every, limit = own.heldOutLimit } = stage.eval;
    const isDue = context.step === context.totalSteps || (every > 0 && context.step % every === 0);
    if (!own.measure || !isDue) return;
    for (const split of ['validation', 'test'] as const) {
      const metrics = await own.measure(withoutCopies(firstItems(context.task[split], limit)), losses, context);
      for (const [name, value] of Object.entries(metrics)) context.log(`${split}/${name}`, value);
    }
  }

  return {
    async step(problems, lr, context) {
      const picked = (await sampler.pick(stage.train.batch, problems, context)).map((index) => problems.at(index)!);
      const examples = await own.examplesOf(picked, context);
      let entropy = 0;
      const observe = (_: unknown, outputs: TokenOutputs): void => {
        if (!own.scores) entropy += sum(outputs.entropies);
      };
      const lossContext = { ...context, temperature: 1, signal: undefined };
      const { metrics, tokens, refused } = await update(examples, losses, optimizer.settings(lr), lossContext, observe);
      await own.afterUpdate?.(lossContext);
      await rack.learn({ minibatches: [examples], optimizer: optimizer.settings(lr) }, lossContext);
      await measureIfDue(lossContext);

      const completionTokens = sum(examples.map((example) => example.tokens.length - (own.scores ? 1 : 0)));
      return {
        picked,
        metrics: {
          ...metrics,
          length: completionTokens / examples.length,
          tokens: completionTokens,
          trained_tokens: tokens,
          ...(!own.scores && { entropy: entropy / completionTokens }),
          refused_updates: Number(refused),
        },
      };
    },
  };
}
