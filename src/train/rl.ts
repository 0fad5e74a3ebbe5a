// One step of RL. It names no algorithm: every decision belongs to a part.
import type { OptimizerStep, TokenOutputs, TokenSlice } from '../model/types.js';
import type { BatchContext, Example, Group, Loss, LossContext, Shaper, StepContext } from '../parts/seams.js';
import type { RlStage } from '../recipe/schema.js';
import { breathe } from '../util/breathe.js';
import { groupBy, range } from '../util/collections.js';
import { mean, sum } from '../util/numbers.js';
import { Random } from '../util/random.js';
import { batchCollector } from './collect.js';
import { creditMetrics } from './credit-metrics.js';
import { examplesOf, recomposed } from './examples.js';
import { isFresh, SamplerCorrection } from './old-policy.js';
import { nodesOf } from './flow.js';
import { watchRanges } from './outcome-range.js';
import { Rounds } from './rounds.js';
import type { PartRack, Trainer } from './trainer.js';
import { update } from './update.js';
import type { UpdateOutcome } from './update.js';

/** Each optimizer step's examples, in order. A group is never split between two. */
function minibatchesOf(examples: readonly Example[], { updates, seed }: RlStage, step: number): Example[][] {
  const groups = [...groupBy(examples, ({ group }) => group).values()];
  return range(updates.epochs).flatMap((epoch) => {
    const order = [...new Random(seed, 'minibatches', step, epoch).permutation(groups.length)];
    const shares = groupBy(order.entries(), ([position]) => position % updates.minibatches);
    return [...shares.values()].map((share) => share.flatMap(([, group]) => groups[group]!));
  });
}

async function learn(
  minibatches: Example[][],
  losses: Loss[],
  optimizer: OptimizerStep,
  context: LossContext,
  onPolicy: boolean,
): Promise<Record<string, number>> {
  const outcomes: UpdateOutcome[] = [];
  let gap = 0;
  for (const examples of minibatches) {
    // Until the weights move, the trainer should find the very log-probabilities that the sampler did.
    const unmoved = onPolicy && outcomes.every(({ tokens }) => tokens === 0);
    const measureGap = ({ sequence, token }: TokenSlice, { logProbs }: TokenOutputs): void => {
      for (let at = 0; unmoved && at < logProbs.length; at++) {
        const example = examples[sequence[at]!]!;
        const { written, logProbs: sampled } = example.rollout!;
        if (isFresh(example, context.step) && written?.[token[at]!] !== 0)
          gap = Math.max(gap, Math.abs(logProbs[at]! - sampled[token[at]!]!));
      }
    };
    outcomes.push(await update(examples, losses, optimizer, context, measureGap));
  }
  const names = Object.keys(outcomes[0]?.metrics ?? {});
  return {
    loss: 0,
    grad_norm: 0,
    ...Object.fromEntries(names.map((name) => [name, mean(outcomes.map(({ metrics }) => metrics[name]!))])),
    trained_tokens: sum(outcomes.map(({ tokens }) => tokens)),
    refused_updates: outcomes.filter(({ refused }) => refused).length,
    logprob_gap: gap,
  };
}

/** Copies, where a shaper adds anything: the rollouts on record keep the rewards that they earned. */
async function shaped(groups: Group[], shapers: readonly Shaper[], context: BatchContext): Promise<Group[]> {
  for (const shaper of shapers) {
    const additions = (await shaper.shape(groups, context)).values();
    groups = groups.map((group) =>
      group.map((rollout) => ({
        ...rollout,
        tokenRewards: Array.from(additions.next().value!, (added, at) => added + (rollout.tokenRewards?.[at] ?? 0)),
      })),
    );
  }
  return groups;
}

export async function rlTrainer(stage: RlStage, rack: PartRack): Promise<Trainer> {
  const collect = await batchCollector(stage, rack);
  const shapers = await rack.createAll('shaper', stage.shapers);
  const estimator = await rack.create('advantage', stage.advantage);
  const modifiers = await rack.createAll('modifier', stage.modifiers);
  const losses = await rack.createAll('loss', stage.losses);
  const optimizer = await rack.create('optimizer', stage.optimizer);
  const checkRanges = watchRanges(stage, await nodesOf(stage, rack));
  const rounds = stage.updates.round === undefined ? undefined : new Rounds(stage.updates);
  if (rounds) rack.add({ rounds });

  /** `sampling` names the weights that sampled, and `onPolicy` says that the first update will read the same. */
  async function oldPolicy(minibatches: Example[][], onPolicy: boolean, sampling: StepContext) {
    const sampler = await sampling.model('policy');
    if (sampler.batchInvariant || !losses.some(({ readsOldPolicy }) => readsOldPolicy)) return undefined;
    const fresh = [...new Set(minibatches.flat())].filter((example) => isFresh(example, sampling.step));
    const cap = stage.updates.importance_cap;
    if (onPolicy && minibatches.length <= 1) return SamplerCorrection.current(fresh, cap);
    const options = { temperature: stage.rollout.temperature, signal: sampling.signal };
    return SamplerCorrection.scored(fresh, cap, sampler, options);
  }

  return {
    async step(problems, lr, stepContext) {
      const { max_tokens: maxTokens, temperature } = stage.rollout;
      const { sampling = stepContext, training = stepContext } = rounds?.enter(stepContext) ?? {};
      const imitates = losses.some((loss) => loss.imitates);
      const { prompts, rollouts, kept, metrics } = await collect(problems, { ...sampling, maxTokens }, imitates);
      checkRanges(rollouts, stepContext.step);
      const context = { ...training, maxTokens, temperature, probes: rollouts.filter(({ probe }) => probe) };
      const groups = await shaped(kept, shapers, context);
      const fresh = await examplesOf(groups, await estimator.estimate(groups, context), modifiers, context);
      const { examples, after } = recomposed(fresh, modifiers, context);
      const onRecord = kept.flat();
      const originals = new Map(groups.flat().map((rollout, index) => [rollout, onRecord[index]!]));
      const isOwn = ({ group }: Example): boolean => group >= 0;
      const advantages = new Map(
        examples.filter(isOwn).map((example) => [originals.get(example.rollout!)!, example.advantages!]),
      );
      const credit = creditMetrics(rollouts, fresh, context.task, (await context.model('policy')).tokenizer);

      const lossTemperature = stage.updates.temperature ?? temperature;
      const onPolicy = (context.round?.firstStep ?? context.step) === context.step && lossTemperature === temperature;
      const minibatches = [examples, ...after].flatMap((batch) => minibatchesOf(batch, stage, context.step));
      const old = await oldPolicy(minibatches, onPolicy, sampling);

      // The last point at which the step can be dropped. From here it runs to its end.
      await breathe(context.signal);
      const lossContext = { ...context, temperature: lossTemperature, signal: undefined };
      const own = minibatches.map((batch) => batch.filter(isOwn)).filter(({ length }) => length > 0);
      const lesson = { minibatches: own, optimizer: optimizer.settings(lr) };
      const learning = await learn(minibatches, losses, lesson.optimizer, { ...lossContext, old }, onPolicy);
      await rack.learn(lesson, lossContext);
      const experience = { prompts, rollouts, advantages };
      return { metrics: { ...metrics, ...credit, ...learning, ...old?.metrics() }, experience };
    },
  };
}
