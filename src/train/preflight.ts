// The checks that a stage passes before anything trains.
import { placeAt } from '../recipe/origins.js';
import { trainsScorer } from '../recipe/schema.js';
import { atPlace, UserError } from '../util/errors.js';
import type { Supervision } from '../util/reporter.js';
import { Idle, refuseIdle } from './idle.js';
import type { PartModels } from './part-models.js';
import type { StagePlan } from './stage-plan.js';
import { describeLeftOut, requireSomeProblems } from './problems.js';
import { compares } from './scorer/replies.js';
import { countSteps } from './stage-length.js';
import { refuseUnpaid } from './unpaid.js';

type Opened = Pick<StagePlan, 'stage' | 'task' | 'problems' | 'source' | 'agent' | 'rack'>;

export async function preflight(
  { stage, task, problems, source, agent, rack }: Opened,
  earlier: readonly StagePlan[],
  named: PartModels,
): Promise<void> {
  countSteps(stage, problems);
  await rack.preflight({
    task,
    problems,
    tokenizer: source.tokenizer,
    contextLength: source.config.contextLength,
    steps: stage.train.steps,
    rollout: stage.type === 'rl' ? stage.rollout : undefined,
    episodes: agent !== undefined,
    maxTurns: agent?.spec.environment.max_turns,
    rewards: stage.type === 'rl' ? stage.rewards.map(({ name }) => name) : [],
    parts: rack.traits,
    stages: earlier.map((plan) => plan.stage.name),
    scorerOf: (name) => named.sourceOf(name).scoring?.scorer,
    tokenizerOf: (name) => named.sourceOf(name).tokenizer,
    compares: trainsScorer(stage) && compares(stage),
  });
}

export async function announce(plans: StagePlan[], { reporter }: Supervision): Promise<void> {
  for (const { stage, task, problems } of plans) {
    await atPlace(placeAt(stage, ['dataset', 'source']), () => requireSomeProblems(stage, task, problems));
    const leftOut = describeLeftOut(stage, task, problems);
    if (leftOut.length > 0) reporter.warn(`Of the ${task.rows} rows of ${task.name}, ${leftOut.join('; ')}.`);
  }
}

function refusePatience({ stage }: StagePlan, why: string): never {
  throw new UserError(`train.patience can do nothing here: ${why}`, placeAt(stage, ['train', 'patience']));
}

export function requirePatienceActs(plan: StagePlan): void {
  const { stage, task, inputs } = plan;
  if (stage.train.patience === undefined) return;
  if (trainsScorer(stage))
    refusePatience(plan, `a ${stage.type} stage has no evaluations, only the metrics validation/*. Remove it.`);
  if (inputs.validation!.length === 0)
    refusePatience(
      plan,
      task.validation.length === 0
        ? 'there is no validation data. Hold some out, as with --set dataset.validation=200.'
        : "the run is not evaluated on its validation data. Add it, as with --set 'eval.bench=[validation]'.",
    );
  if (stage.eval.every === 0)
    refusePatience(
      plan,
      'the run is evaluated only before and after training. Set eval.every, as with --set eval.every=20.',
    );
}

function checkPatience(plan: StagePlan, isLast: boolean): void {
  const { patience, steps } = plan.stage.train;
  if (patience === undefined) return;
  if (!isLast) refusePatience(plan, 'only the last stage is evaluated. Remove it from this one.');
  requirePatienceActs(plan);
  const count = Math.floor((steps - 1) / plan.stage.eval.every);
  if (count < patience)
    refusePatience(
      plan,
      `it is ${patience}, but ${steps} steps have only ${count} evaluations before their end. Lower it, or eval.every.`,
    );
}

/** What a run must pass to begin, in a dry run too. A run that has begun may go on, whatever is idle in it. */
export async function checkNewRun(
  plans: StagePlan[],
  supervision: Supervision,
  onIdle?: (idle: Idle) => void,
): Promise<void> {
  await announce(plans, supervision);
  for (const plan of plans) {
    const { stage } = plan;
    checkPatience(plan, plan === plans.at(-1));
    if (trainsScorer(stage) && stage.eval.bench.length > 0)
      throw new UserError(
        `eval.bench can do nothing in a ${stage.type} stage, which writes no completions and is measured on the dataset's ` +
          "held-out rows. Unset it: --set 'eval.bench=[]'",
        placeAt(stage, ['eval', 'bench']),
      );
    try {
      await refuseIdle(plan);
      await refuseUnpaid(plan);
    } catch (error) {
      if (!onIdle || !(error instanceof Idle)) throw error;
      onIdle(error);
    }
  }
}
