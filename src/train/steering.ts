// Runs a stage's controllers: before each step they set their numbers, and after it they see its metrics.
import type { Controller } from '../parts/seams.js';
import { locateNumber } from '../recipe/controllers.js';
import { copyOf } from '../recipe/origins.js';
import type { ControllerSpec, Stage } from '../recipe/schema.js';
import type { Experience } from '../store/steps.js';
import { RunError, UserError } from '../util/errors.js';
import { mean } from '../util/numbers.js';
import { suggest } from '../util/suggest.js';
import type { PartRack } from './trainer.js';

export class Steering {
  private constructor(
    /** A copy of the stage, whose numbers are those of the current step. The trainer's parts are made from it. */
    readonly stage: Stage,
    private readonly controllers: Map<ControllerSpec, Controller>,
    private readonly rack: PartRack,
  ) {}

  static async open(planned: Stage, rack: PartRack): Promise<Steering> {
    const stage = copyOf(planned);
    const controllers = new Map<ControllerSpec, Controller>();
    for (const spec of stage.controllers) {
      controllers.set(spec, await rack.create('controller', spec));
      for (const path of spec.sets) rack.context.steered.add(locateNumber(stage, path).part);
    }
    return new Steering(stage, controllers, rack);
  }

  /** Returns the numbers that it set, as metrics. */
  async advance(step: number, totalSteps = this.stage.train.steps): Promise<Record<string, number>> {
    const metrics: Record<string, number> = {};
    for (const [{ name, sets, whole }, controller] of this.controllers) {
      const exact = controller.value(step, totalSteps);
      if (!Number.isFinite(exact)) throw new RunError(`The controller ${name} gave ${exact} at step ${step}.`);
      for (const path of sets) {
        const { container, keys } = locateNumber(this.stage, path);
        container[keys.at(-1)!] = metrics[`control/${path}`] = whole ? Math.round(exact) : exact;
      }
    }
    await this.rack.refresh();
    return metrics;
  }

  /** A metric that has no value this step is NaN. */
  observe(measured: Record<string, number>, experience?: Experience): void {
    if (this.controllers.size === 0) return;
    const outcomes = experience?.rollouts.flatMap((one) => (one.measured ? (one.outcome ?? []) : []));
    const metrics: Record<string, number> = { ...(outcomes && { outcome: mean(outcomes) }), ...measured };
    for (const [{ sets }, controller] of this.controllers) {
      controller.observe?.((metric) => {
        if (Object.hasOwn(metrics, metric)) return metrics[metric]!;
        // A step that trained on nothing lacks the losses' metrics.
        if (metrics.trained_tokens === 0) return NaN;
        throw new UserError(
          `the controller of ${sets[0]} reads the unknown metric "${metric}".${suggest(metric, Object.keys(metrics))}`,
        );
      });
    }
  }
}
