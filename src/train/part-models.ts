// The models that a stage's parts have named, opened while the run is planned.
import type { EngineOptions } from '../eval/engine.js';
import { openNamedModel } from '../eval/named-models.js';
import type { Workload } from '../policy/memory.js';
import type { ModelSource } from '../checkpoint/source.js';
import type { StagePlan } from './stage-plan.js';
import type { PartRack } from './trainer.js';

const isOwn = (name: string): boolean => name === 'policy' || name === 'reference';

export class PartModels {
  /** A failure waits until the model is asked for, so that a part's own check of the name speaks first. */
  private readonly opened = new Map<string, PromiseSettledResult<ModelSource>>();

  private constructor(
    private readonly rack: PartRack,
    private readonly own: ModelSource,
    private readonly earlier: readonly StagePlan[],
  ) {}

  static async open(rack: PartRack, own: ModelSource, earlier: readonly StagePlan[], options: EngineOptions) {
    const models = new PartModels(rack, own, earlier);
    const started = [...rack.learners.values()].flatMap(({ source }) => source ?? []);
    for (const name of new Set([...rack.models, ...started])) {
      if (isOwn(name) || rack.learners.has(name) || models.stageOf(name)) continue;
      models.opened.set(name, (await Promise.allSettled([openNamedModel(name, options)]))[0]);
    }
    return models;
  }

  private stageOf(name: string): StagePlan | undefined {
    return this.earlier.find(({ stage }) => stage.name === name);
  }

  sourceOf(name: string): ModelSource {
    const result = this.opened.get(name);
    if (result?.status === 'rejected') throw result.reason;
    return result?.value ?? this.stageOf(name)?.source ?? this.own;
  }

  /** Those that come from no stage. */
  outside(): Map<string, ModelSource> {
    return new Map([...this.opened.keys()].map((name) => [name, this.sourceOf(name)]));
  }

  workload(): Pick<Workload, 'frozenCopies' | 'separate' | 'learners'> {
    const describe = (name: string, optimised: boolean) => {
      const { config, adapter } = this.sourceOf(name);
      return { config, lora: this.stageOf(name)?.lora ?? adapter?.settings, optimised };
    };
    const apart = this.rack.models.filter((name) => this.opened.has(name) || this.stageOf(name));
    const learners = [...this.rack.learners.values()];
    return {
      frozenCopies: this.rack.models.length - apart.length,
      separate: [
        ...apart.map((name) => describe(name, false)),
        ...learners.flatMap(({ source, optimised }) => (source === undefined ? [] : describe(source, optimised))),
      ],
      learners: learners.filter(({ source }) => source === undefined),
    };
  }
}
