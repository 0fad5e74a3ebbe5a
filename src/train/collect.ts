// The first half of an RL step: choose prompts, roll them out, score and filter, until the batch is full.
import { taskOf } from '../data/mix.js';
import type { ProblemList } from '../data/types.js';
import { spoiledBy } from '../parts/shared/mixture/missing.js';
import { RewardSet } from '../parts/shared/mixture/reward-set.js';
import { checkEffort, withEffort } from '../parts/shared/generation/effort.js';
import type { Group, Prompt, Rollout, SamplingContext, ScoredRollout, StepContext } from '../parts/seams.js';
import { originOf } from '../recipe/origins.js';
import type { RlStage } from '../recipe/schema.js';
import { groupBy } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { Random } from '../util/random.js';
import { RewardWatch } from './reward-watch.js';
import { comparedSets, rolloutMetrics } from './rollout-metrics.js';
import type { PartRack } from './trainer.js';

export interface Batch {
  prompts: Prompt[];
  /** All that were sampled, probes too. */
  rollouts: ScoredRollout[];
  /** The groups to train on. None is empty. */
  kept: Group[];
  metrics: Record<string, number>;
}

const nonEmpty = (groups: readonly Group[]): Group[] => groups.filter(({ length }) => length > 0);

export async function batchCollector(
  stage: RlStage,
  rack: PartRack,
): Promise<(problems: ProblemList, context: StepContext, imitates: boolean) => Promise<Batch>> {
  const sampler = await rack.create('sampler', stage.sampler);
  const strategy = await rack.create('rollout', stage.rollout);
  const rewards = await RewardSet.open(stage.rewards, stage.mixer, rack.context, (spec) => originOf(spec, 'type'));
  const watch = new RewardWatch((message) => rack.context.warn(message));
  rack.add({ ...rewards.parts, 'reward-watch': watch });
  const filters = await rack.createAll('filter', stage.filters);
  if (stage.rollout.effort) checkEffort(stage.rollout.effort);
  let warned = false;

  function samplingContext(context: StepContext): SamplingContext {
    const scoring = { ...context, rollout: stage.rollout };
    async function isCorrect({ text, problem, success, turns }: Rollout): Promise<boolean | null> {
      if (spoiledBy({ turns })) return null;
      const { check } = taskOf(context.task, problem);
      if (success !== undefined || !check) return success ?? null;
      const verdict = await (check.later ?? check)(text, problem, 'strict', context.signal);
      return verdict.missing ? null : verdict.correct;
    }
    return {
      ...scoring,
      outcomes: (rollouts) => rewards.outcomes(rollouts, scoring),
      async score(rollouts) {
        const rewarded = await rewards.score(rollouts, scoring);
        const correct = await Promise.all(rollouts.map(isCorrect));
        return rollouts.map((rollout, index) => ({ ...rollout, ...rewarded[index]!, correct: correct[index]! }));
      },
    };
  }

  async function sample(count: number, firstGroup: number, problems: ProblemList, stepContext: StepContext) {
    const context = samplingContext(stepContext);
    const { tokenizer: plain, contextLength } = await context.model('policy');
    const tokenizer = context.agent?.prompting(plain) ?? plain;
    const { effort } = stage.rollout;
    const prompts = (await sampler.pick(count, problems, context)).map((index, at) => {
      const [stored, group] = [problems.at(index)!, firstGroup + at];
      const posed = sampler.pose?.(stored, at, context) ?? stored;
      const problem = effort ? withEffort(posed, effort, new Random(stage.seed, 'effort', context.step, group)) : posed;
      const ids = tokenizer.encodePrompt(problem.prompt);
      if (effort && ids.length >= contextLength)
        throw new UserError(
          `with its effort, problem ${problem.id} fills the context. Lower rollout.max_prompt_tokens.`,
        );
      return { problem, index, group, context: ids };
    });
    const rollouts = await context.score(await strategy.rollOut(prompts, stage.rollout, context));
    const byGroup = groupBy(rollouts, ({ group }) => group);
    const whole = prompts.map(({ group }): Group => byGroup.get(group)?.filter(({ probe }) => !probe) ?? []);
    const measured = whole.map((group) => group.filter(({ extra }) => !extra));
    const groups = whole.map((group) => group.filter(({ superseded }) => !superseded));
    sampler.observe?.(prompts, measured, context);
    strategy.observe?.(prompts, measured, context);

    let kept = nonEmpty(groups.map((group) => group.filter(({ reward }) => reward !== null)));
    for (const filter of filters) kept = nonEmpty(await filter.keep(kept, context));
    return { prompts, rollouts, measured, groups, kept };
  }

  return async (problems, context, imitates) => {
    const { prompts: wanted, retries } = stage.rollout;
    const tries = [await sample(wanted, 0, problems, context)];
    let { prompts, kept } = tries[0]!;
    while (kept.length < wanted && tries.length <= retries) {
      // As many as should fill the batch, going by the share kept so far. Memory is planned for no more than `wanted`.
      const count = Math.min(wanted, Math.ceil(((wanted - kept.length) * prompts.length) / kept.length));
      const more = await sample(count, prompts.length, problems, context);
      tries.push(more);
      prompts = prompts.concat(more.prompts);
      kept = kept.concat(more.kept).slice(0, wanted);
    }

    const groups = tries.flatMap((one) => one.groups);
    watch.check(comparedSets(groups), context.step, imitates);
    if (!warned && kept.length === 0 && filters.length > 0) {
      warned = true;
      rack.context.warn(
        `Step ${context.step}: the filters left none of ${prompts.length} prompts to learn from. The metric kept_groups keeps count.`,
      );
    }
    const metrics = rolloutMetrics(
      tries.flatMap((one) => one.measured),
      groups,
    );
    if (filters.length > 0) metrics.kept_groups = kept.length;
    if (retries > 0) metrics.retries = tries.length - 1;
    return { prompts, rollouts: tries.flatMap((one) => one.rollouts), kept, metrics };
  };
}
