// The loop of any stage: step, record, checkpoint, evaluate.
import { FREE_THE_GPU, ModelTooLarge, OutOfMemory } from '../device/out-of-memory.js';
import { describeShrinking } from '../inference/fitting.js';
import type { Limits } from '../inference/limits.js';
import { Outage } from '../parts/shared/episode/outage.js';
import { QUANTIZE_ADVICE } from '../policy/memory.js';
import type { LocalModel } from '../policy/local-model.js';
import { asOf, resetsOptimizer } from '../recipe/changes.js';
import { bestStep } from '../store/best.js';
import { listCheckpoints, restoreCheckpoint, saveCheckpoint } from '../store/checkpoints.js';
import { readEvaluations } from '../store/evaluations.js';
import { memoOf } from '../store/memo.js';
import { earlyStop, isPeriodic } from '../store/patience.js';
import { dropOptimizers, pruneCheckpoints } from '../store/prune.js';
import { requireRun, setInputs, setWeights } from '../store/runs.js';
import { dropStepsAfter, readSteps, recordStep } from '../store/steps.js';
import type { StepRecord } from '../store/steps.js';
import { breathe } from '../util/breathe.js';
import { Interrupted, messageOf, RunError } from '../util/errors.js';
import { sum } from '../util/numbers.js';
import { evaluateStep } from './evaluation.js';
import { requireLearning, wasRefused } from './learned.js';
import { StageModels } from './models.js';
import { learningRate } from './schedule.js';
import type { Session } from './session.js';
import { StageLength } from './stage-length.js';
import type { StagePlan } from './stage-plan.js';

const REFUSED_STEPS_TO_STOP = 3;

function progressDetails({ metrics, seconds }: StepRecord): Record<string, string> {
  const shown: Record<string, number> =
    metrics.reward === undefined ? { loss: 3 } : { reward: 3, accuracy: 2, length: 0 };
  const known = Object.entries(shown).filter(([name]) => name in metrics);
  const values = known.map(([name, digits]): [string, string] => [name, metrics[name]!.toFixed(digits)]);
  return { ...Object.fromEntries(values), 'tok/s': (metrics.tokens! / seconds).toFixed(0) };
}

class StageLoop {
  /** Steps done. `committed` is the parts' state after this step. */
  private step: number;
  private savedStep: number;
  private committed: Record<string, unknown>;
  private committedChanges: number;
  private evaluatedStep?: number;
  private refusedInARow: number;
  private readonly policy: LocalModel;
  private readonly isLast: boolean;
  private readonly length: StageLength;

  constructor(
    private readonly plan: StagePlan,
    private readonly session: Session,
    private readonly models: StageModels,
    private readonly learning: ReadonlyMap<string, LocalModel>,
    firstStep: number,
  ) {
    this.policy = learning.get('policy')!;
    this.step = this.savedStep = firstStep;
    this.committed = plan.rack.snapshot();
    this.committedChanges = this.changes();
    this.isLast = plan.stage.name === session.run.recipe.name;
    const taken = readSteps(session.store, session.run, plan.stage.name).filter(({ step }) => step <= firstStep);
    this.length = new StageLength(plan.stage, taken);
    this.refusedInARow = taken.length - 1 - taken.findLastIndex((record) => !wasRefused(record));
  }

  private changes(): number {
    return sum([...this.learning.values()].map(({ changes }) => changes));
  }

  /** By the policy and the parts' copies of it, whatever for: the cost that methods are compared at. */
  private generated(): LocalModel['generated'] {
    const counts = [...this.learning.values()].map(({ generated }) => generated);
    return { replies: sum(counts.map(({ replies }) => replies)), tokens: sum(counts.map(({ tokens }) => tokens)) };
  }

  async run(): Promise<void> {
    const { name, train } = this.plan.stage;
    const { store, run, reporter, signal } = this.session;
    dropStepsAfter(store, run, name, this.step);
    if (this.isLast) setWeights(store, run, await this.policy.weightsSha256());
    await this.evaluateIfDue();
    this.prune();

    const activity = reporter.start(name, train.steps, 'steps', this.step);
    let last: StepRecord | undefined;
    try {
      while (!this.isOver()) {
        await breathe(signal);
        const record = await this.takeStep();
        activity.update(record.step, progressDetails(record));
        if (this.step === this.length.total) {
          last = record;
          break;
        }
        if (train.checkpoint_every > 0 && this.step % train.checkpoint_every === 0) await this.save();
        await this.evaluateIfDue();
        await this.tell(record);
      }
    } catch (error) {
      await this.saveAfter(error);
      throw error;
    } finally {
      activity.finish();
    }
    await this.save();
    await this.evaluateIfDue(true);
    if (last) await this.tell(last);
    requireLearning(readSteps(store, run, name), this.plan.stage, run);
  }

  private isOver(): boolean {
    const { stage, inputs } = this.plan;
    const { store, run } = this.session;
    if (this.step >= this.length.total) return true;
    const isPatient = asOf(stage, this.step + 1).train.patience === undefined;
    return !isPatient && earlyStop(stage, inputs.validation, readEvaluations(store, run), this.step) !== undefined;
  }

  private async tell(record: StepRecord): Promise<void> {
    const { store, run, onStep } = this.session;
    if (!onStep) return;
    const evaluations = this.evaluatedStep === record.step ? readEvaluations(store, run) : [];
    const evals = evaluations.filter(({ step }) => step === record.step).map(({ summary }) => summary);
    const where = { run: run.name, stage: this.plan.stage.name, total_steps: this.length.total };
    let stops = false;
    try {
      await onStep({ ...where, ...structuredClone(record), evals, stop: () => void (stops = true) });
    } catch (error) {
      await this.save();
      throw error;
    }
    if (stops && !(this.isLast && this.isOver())) throw new Interrupted();
  }

  private async takeStep(): Promise<StepRecord> {
    const { stage, task, problems, trainer, rack, steering, agent } = this.plan;
    const { store, run, signal } = this.session;
    const step = this.step + 1;
    const started = performance.now();
    const { steps } = asOf(stage, step).train;
    const totalSteps = steps === stage.train.steps ? this.length.total : steps;
    if (resetsOptimizer(stage, this.step)) for (const model of this.learning.values()) model.resetOptimizer();
    const logged = await steering.advance(step, totalSteps);
    const before = this.generated();
    const { train } = asOf({ ...steering.stage, changes: stage.changes }, step);
    const lr = learningRate({ ...train, steps: totalSteps }, step);
    const { metrics, experience, picked } = await trainer.step(problems, lr, {
      step,
      totalSteps,
      task,
      agent,
      signal,
      model: (name) => this.models.get(name),
      memo: memoOf(() => store, run),
      log(name, value, merge) {
        const earlier = merge && logged[name];
        logged[name] = earlier === undefined ? value : merge === 'add' ? earlier + value : Math.max(earlier, value);
      },
    });

    const { replies, tokens } = this.generated();
    if (replies > before.replies) {
      logged.generated_replies = replies - before.replies;
      logged.generated_tokens = tokens - before.tokens;
    }
    steering.observe({ ...logged, ...metrics, lr }, experience);
    const finite = Object.entries({ ...logged, ...metrics, lr }).filter(([, value]) => Number.isFinite(value));
    const record = { step, seconds: (performance.now() - started) / 1000, metrics: Object.fromEntries(finite) };
    recordStep(store, run, stage.name, record, experience, picked);
    this.step = step;
    this.length.add(record);
    this.committed = rack.snapshot();
    this.committedChanges = this.changes();
    this.watchForRefusals(metrics.refused_updates ?? 0);
    return record;
  }

  private watchForRefusals(refused: number): void {
    this.refusedInARow = refused > 0 ? this.refusedInARow + 1 : 0;
    if (refused > 0)
      this.session.reporter.warn(
        `Step ${this.step}: the loss or its gradient was not finite, so that update was not applied.`,
      );
    if (this.refusedInARow < REFUSED_STEPS_TO_STOP) return;
    throw new RunError(
      `The loss or its gradient was not finite for ${this.refusedInARow} steps in a row. Lower train.lr, or check the size of the rewards.`,
    );
  }

  /** Keeps the steps that were done, unless the failure was of the weights or the disk, or came between two updates. */
  private async saveAfter(error: unknown): Promise<void> {
    if (error instanceof Interrupted) return void (await this.save());
    const isFinal = error instanceof RunError && !(error instanceof OutOfMemory || error instanceof Outage);
    if (isFinal || this.changes() !== this.committedChanges) return;
    const { run, reporter } = this.session;
    try {
      if ((await this.save()) && !run.finish)
        reporter.info(`Saved step ${this.step}. Once the cause is mended, continue with: rlr resume ${run.name}`);
    } catch (saveError) {
      reporter.warn(messageOf(saveError));
    }
  }

  /** Returns whether there was anything new to save. */
  private async save(): Promise<boolean> {
    if (this.savedStep === this.step) return false;
    const { store, run, checkpoints } = this.session;
    store.flush();
    await saveCheckpoint(checkpoints, this.step, this.learning, this.committed);
    if (this.isLast) setWeights(store, run, await this.policy.weightsSha256());
    this.savedStep = this.step;
    this.prune();
    return true;
  }

  /** On validation, among the current step and those that have checkpoints. */
  private bestStep(): number | undefined {
    const { store, run, checkpoints } = this.session;
    if (!this.isLast || this.plan.stage.eval.keep_best === false) return undefined;
    const steps = [...listCheckpoints(checkpoints).map(({ step }) => step), this.step];
    return bestStep(readEvaluations(store, run), steps, this.plan.inputs.validation);
  }

  private prune(): void {
    const { store, run, checkpoints } = this.session;
    const { train } = this.plan.stage;
    pruneCheckpoints(store, checkpoints, train.keep_checkpoints, this.bestStep());
    dropOptimizers(checkpoints, train.keep_optimizers, this.isLast ? run.finish?.steps : 0);
  }

  private async evaluateIfDue(isEnd = false): Promise<void> {
    const isDue = isEnd || this.step === 0 || isPeriodic(this.plan.stage, this.step);
    if (!this.isLast || !isDue || this.evaluatedStep === this.step) return;
    await evaluateStep(this.plan, this.session, this.models, this.policy, this.step);
    this.evaluatedStep = this.step;
    if (this.bestStep() === this.step && !(await this.save())) this.prune();
  }
}

/** A resume begins with the smaller limits. The planned ones stay on record, since they name a stage's cache folder. */
function recordShrinking(plan: StagePlan, session: Session, model: string, changes: Partial<Limits>): void {
  const { store, run, reporter } = session;
  const { stage, inputs } = plan;
  inputs.shrunk = { ...inputs.shrunk, [model]: { ...inputs.shrunk?.[model], ...changes } };
  setInputs(store, run, { ...requireRun(store, run.name).inputs, [stage.name]: inputs });
  reporter.warn(describeShrinking(changes));
}

function memoryAdvice(error: OutOfMemory, { stage, lora, device }: StagePlan, { run }: Session): string {
  const shorter = stage.type === 'rl' ? 'a lower rollout.max_tokens or rollout.max_prompt_tokens' : 'shorter examples';
  const remedies = [
    ...(error instanceof ModelTooLarge ? [] : [shorter]),
    ...(lora ? [] : ['LoRA (lora: {})']),
    ...(lora?.quantize || !device.memory.bytesPerWeight.nf4 ? [] : [QUANTIZE_ADVICE]),
    'a smaller model',
  ];
  return `${FREE_THE_GPU}, and continue with: rlr resume ${run.name}. Or train again with ${remedies.join(', or ')}.`;
}

/** Trains a stage from its latest checkpoint, or from its start, and hands the finished policy to `finish`. */
export async function runStage(
  plan: StagePlan,
  session: Session,
  finish?: (policy: LocalModel) => Promise<void>,
): Promise<void> {
  const checkpoint = listCheckpoints(session.checkpoints).at(-1);
  const models = new StageModels(plan, session.finished, session, checkpoint, (model, changes) =>
    recordShrinking(plan, session, model, changes),
  );
  try {
    if (checkpoint) {
      const isFresh = resetsOptimizer(plan.stage, checkpoint.step);
      plan.rack.restore(await restoreCheckpoint(checkpoint, () => models.learning(), isFresh));
    }
    const learning = await models.learning();
    await new StageLoop(plan, session, models, learning, checkpoint?.step ?? 0).run();
    await finish?.(learning.get('policy')!);
  } catch (error) {
    if (!(error instanceof OutOfMemory)) throw error;
    throw new RunError(`${error.message} ${memoryAdvice(error, plan, session)}`);
  } finally {
    await models.dispose();
  }
}
