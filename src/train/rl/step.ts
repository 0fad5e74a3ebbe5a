// One step of RL, from top to bottom. It names no algorithm: every decision belongs to a part.
import type { ProblemList } from '../../data/types.js';
import type { Group, StepContext } from '../../parts/seams.js';
import type { RlStage } from '../../recipe/schema.js';
import { breathe } from '../../util/breathe.js';
import { PartRack } from '../trainer.js';
import type { StepOutcome, Trainer } from '../trainer.js';
import { Batch, groupsOf } from './batch.js';
import { creditMetrics } from './credit-metrics.js';
import { estimate, modify, shape } from './credit.js';
import { learn, lessonOf, minibatchesOf } from './learn.js';
import { oldPolicyOf } from './old-policy.js';
import { openParts } from './parts.js';
import { pickPrompts, rollOut } from './roll-out.js';
import { comparedSets, rolloutMetrics } from './rollout-metrics.js';
import { samplingContext, score } from './score.js';

export async function rlTrainer(stage: RlStage, rack: PartRack): Promise<Trainer> {
  const parts = await openParts(stage, rack);
  const { sampler, steps, rewards, watch, filters, shapers, estimator, modifiers, losses, optimizer, rounds } = parts;

  async function step(problems: ProblemList, lr: number, given: StepContext): Promise<StepOutcome> {
    const { prompts: wanted, retries, max_tokens: maxTokens, temperature } = stage.rollout;
    // With `updates.round`, a copy of the policy generates. Otherwise the two contexts are one.
    const { sampling = given, training = given } = rounds?.enter(given) ?? {};

    // 1. Roll out and score, again and again if the filters leave too few groups.
    const batch = new Batch(given.step);
    const compared: Group[] = [];
    let tries = 0;
    do {
      const context = samplingContext({ ...sampling, maxTokens }, rewards, stage.rollout);
      const pick = { problems, count: promptsToAsk(batch, wanted), firstGroup: batch.nextGroup };
      const prompts = await pickPrompts(sampler, steps, pick, context);
      const rollouts = await score(await rollOut(prompts, steps, stage.seed, context), rewards, context);
      compared.push(...groupsOf(prompts, rollouts, 'trained'));
      for (const part of [sampler, ...steps]) part.observe?.(prompts, groupsOf(prompts, rollouts, 'measured'), context);

      const fresh = new Batch(given.step, prompts, rollouts);
      for (const filter of filters) fresh.keep(await filter.keep(fresh.groups, context));
      batch.add(fresh);
    } while (++tries <= retries && batch.groups.length < wanted);
    if (tries > 1) batch.keep(batch.groups.slice(0, wanted));

    watch.check(
      comparedSets(compared),
      given.step,
      losses.some(({ imitates }) => imitates),
    );
    if (filters.length > 0) watch.checkKept(batch, given.step);
    parts.checkRanges(batch.rollouts, given.step);
    const metrics = rolloutMetrics(groupsOf(batch.prompts, batch.rollouts, 'measured'), compared);
    if (filters.length > 0) metrics.kept_groups = batch.groups.length;
    if (retries > 0) metrics.retries = tries - 1;

    // 2. Turn rewards into an advantage for each token.
    const context = { ...training, maxTokens, temperature, rollouts: batch.rollouts };
    for (const shaper of shapers) await shape(batch, shaper, context);
    await estimate(batch, estimator, context);
    for (const modifier of modifiers) await modify(batch, modifier, context);
    const credit = creditMetrics(batch.rollouts, context.task, (await context.model('policy')).tokenizer);

    // 3. Update the policy, and then any model that learns beside it.
    const lossTemperature = stage.updates.temperature ?? temperature;
    const onPolicy = (context.round?.firstStep ?? context.step) === context.step && lossTemperature === temperature;
    const minibatches = minibatchesOf(batch, stage, context.step);
    const readsOld = losses.some(({ readsOldPolicy }) => readsOldPolicy);
    const old = readsOld ? await oldPolicyOf(minibatches, onPolicy, stage, sampling) : undefined;
    // The last point at which the step can be dropped. From here it runs to its end.
    await breathe(context.signal);
    const lossContext = { ...context, temperature: lossTemperature, signal: undefined };
    const lesson = lessonOf(batch, minibatches, optimizer.settings(lr));
    const learning = await learn(minibatches, losses, lesson.optimizer, { ...lossContext, old }, onPolicy);
    await rack.learn(lesson, lossContext);

    return { metrics: { ...metrics, ...credit, ...learning, ...old?.metrics() }, experience: batch };
  }

  return { step };
}

/** As many as should fill the batch, going by the share kept so far. Memory is planned for no more than `wanted`. */
function promptsToAsk({ prompts, groups }: Batch, wanted: number): number {
  if (groups.length === 0) return wanted;
  return Math.min(wanted, Math.ceil(((wanted - groups.length) * prompts.length) / groups.length));
}
