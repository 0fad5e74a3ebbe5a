// Whether a stage's steps taught the policy anything and, where they did not, why.
import { CONTROL_KINDS, controlGroup } from '../recipe/control-runs.js';
import type { Stage } from '../recipe/schema.js';
import type { Run } from '../store/runs.js';
import type { StepRecord } from '../store/steps.js';
import { RunError } from '../util/errors.js';
import { mean } from '../util/numbers.js';

type Metrics = StepRecord['metrics'];

const LOOK = 'Look at the rollouts with `rlr samples`.';

/** In fewer steps than this, rewards may all be equal by chance, as in a trial of a recipe. */
export const STEPS_BEYOND_CHANCE = 5;

export const wasRefused = ({ metrics }: StepRecord): boolean => metrics.refused_updates! > 0;

/** The recipe asked that the policy should wait: by its learning rate, or while another model learns. */
const isPaused = ({ lr, warming_up: warmingUp }: Metrics): boolean => lr === 0 || warmingUp === 1;

/** Its update had rollouts, but their rewards were equal. */
const isTie = (step: Metrics): boolean => step.signal_free === 1 && step.reward !== undefined && step.kept_groups !== 0;

/** To learn nothing is a finding of a sweep's control run, and no failure. */
const isControl = ({ group, recipe }: Run, { name }: Stage): boolean =>
  name === recipe.name && CONTROL_KINDS.some((kind) => group?.endsWith(controlGroup('', kind)));

function whyEqual(steps: readonly Metrics[]): string {
  const equal = "no completion's reward differed from those that it was compared with";
  if (steps.every(({ truncated }) => truncated === 1))
    return `${equal}, and every completion was cut off. Raise rollout.max_tokens.`;
  const reward = Number(mean(steps.flatMap(({ reward }) => reward ?? [])).toPrecision(3));
  return `${equal} (the mean was ${reward}). Use problems that the model solves some of the time, a larger rollout.group, or a reward with partial credit. ${LOOK}`;
}

function whyEmpty(steps: readonly Metrics[], stage: Stage): string {
  if (stage.type !== 'rl')
    return 'every gradient was zero. Check that the rows differ, and that the losses have weight.';
  if (steps.every(({ reward }) => reward === undefined)) return `every rollout lacked a reward that it needs. ${LOOK}`;
  if (steps.every(({ signal_free: share }) => share === 1)) return whyEqual(steps);
  if (steps.every(({ kept_groups: kept }) => kept === 0))
    return `the filters left no rollout to train on. Loosen them, or raise rollout.group or rollout.retries. ${LOOK}`;
  return `every gradient was zero, although rewards differed. Check that the completions differ too, and the losses' weights and the modifiers. ${LOOK}`;
}

/** `records` are all the stage's steps, those before a resume too. */
export function requireLearning(records: readonly StepRecord[], stage: Stage, run: Run): void {
  const steps = records.map(({ metrics }) => metrics);
  if (steps.some(({ grad_norm: norm }) => norm! > 0)) return;
  const refused = records.some(wasRefused);
  const isUnlucky = steps.length < STEPS_BEYOND_CHANCE && steps.some(isTie);
  if (!refused && (steps.every(isPaused) || isControl(run, stage) || isUnlucky)) return;
  const cause = refused
    ? 'the loss or its gradient was not finite. Check the size of the rewards and of the weights of the losses.'
    : whyEmpty(steps, stage);
  const length = `${steps.length} step${steps.length === 1 ? '' : 's'}`;
  throw new RunError(`The stage ${stage.name} learned nothing in its ${length}: ${cause}`);
}
