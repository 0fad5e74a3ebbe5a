import { join } from 'node:path';
import { ModelsByName, openAsTrained } from '../eval/named-models.js';
import { extendContext } from '../families/rope.js';
import type { Limits } from '../inference/limits.js';
import { loadAdapterBase } from '../policy/assembly.js';
import type { AssemblyOptions, Base } from '../policy/assembly.js';
import { LocalModel } from '../policy/local-model.js';
import { limitsBeside } from '../policy/memory.js';
import { isIntact } from '../checkpoint/damage.js';
import { OWN_BASE } from '../checkpoint/files.js';
import { openFolder } from '../checkpoint/source.js';
import type { ModelSource } from '../checkpoint/source.js';
import { trainsScorer } from '../recipe/schema.js';
import { savedModelFolder } from '../store/checkpoints.js';
import type { Checkpoint } from '../store/checkpoints.js';
import { UserError } from '../util/errors.js';
import type { Supervision } from '../util/reporter.js';
import { suggest } from '../util/suggest.js';
import { longestSequence } from './long-context.js';
import type { StagePlan } from './stage-plan.js';
import { withHeads } from './scorer/source.js';

/** The models that a stage's parts may name. */
export class StageModels extends ModelsByName {
  private start?: Promise<ModelSource>;
  /** Under LoRA, the policy, the reference and the learners all stand on this. */
  private sharedBase?: Promise<Base>;

  /** `finished` holds the earlier stages' folders. */
  constructor(
    private readonly plan: StagePlan,
    private readonly finished: ReadonlyMap<string, string>,
    private readonly supervision: Supervision,
    private readonly checkpoint: Checkpoint | undefined,
    private readonly onShrink: (model: string, changes: Partial<Limits>) => void,
  ) {
    super();
  }

  /** Those whose weights change: the policy first, then the parts' learners. */
  async learning(): Promise<Map<string, LocalModel>> {
    const models = new Map<string, LocalModel>();
    for (const name of ['policy', ...this.plan.rack.learners.keys()]) models.set(name, await this.get(name));
    return models;
  }

  /** The policy as the stage began, also after a resume. */
  private async loadFromStart(name: string, options: AssemblyOptions): Promise<LocalModel> {
    const { stage, source, inputs, lora } = this.plan;
    const folder = this.finished.get(stage.model.source ?? '');
    const start = await (this.start ??= folder
      ? openFolder(folder, stage.model.chat, this.supervision, (source.adapter?.base ?? source).origin?.name)
      : Promise.resolve(source));
    const sharedBase = lora && (await (this.sharedBase ??= this.loadBase(start)));
    const frozenTrunk = trainsScorer(stage) && stage.scorer.frozen_trunk;
    const assembly = { ...options, lora, sharedBase, frozenTrunk, seed: stage.seed };
    return this.place(name, withHeads(start, stage), inputs.limits, assembly);
  }

  /** A model with LongRoPE follows the policy's context, or else the stage's sequences. */
  private fitted(source: ModelSource): ModelSource {
    const { stage, inputs, problems } = this.plan;
    extendContext(source.config, inputs.context ?? longestSequence(stage, problems));
    return source;
  }

  private place(name: string, source: ModelSource, planned: Limits, options: AssemblyOptions): Promise<LocalModel> {
    const { device, inputs } = this.plan;
    const limits = { ...planned, ...inputs.shrunk?.[name] };
    return LocalModel.load(this.fitted(source), device, limits, {
      ...options,
      signal: this.supervision.signal,
      momentBits: this.plan.rack.momentBits,
      onShrink: (changes) => this.onShrink(name, changes),
    });
  }

  /**
   * A checkpoint's own base comes first: an earlier stage that was trained again may not have the same weights. It is
   * linked to the cache's files and so is damaged with them; the stage then serves, if the checkpoint's hash agrees.
   */
  private async carrying(saved: string | undefined, otherwise: ModelSource): Promise<ModelSource> {
    const carried = saved !== undefined && isIntact(join(saved, OWN_BASE));
    return carried ? openFolder(saved, this.plan.stage.model.chat, this.supervision) : otherwise;
  }

  private async loadBase(start: ModelSource): Promise<Base> {
    return loadAdapterBase(
      this.fitted(await this.carrying(this.checkpoint?.folder, start)),
      this.plan.lora!,
      this.plan.device,
      this.supervision.signal,
    );
  }

  protected async load(name: string): Promise<LocalModel> {
    const { device, inputs, rack } = this.plan;
    if (name === 'reference') return this.loadFromStart(name, { fixed: true });
    const learner = rack.learners.get(name);
    const changes = name === 'policy' || learner !== undefined;
    const saved = changes && this.checkpoint ? savedModelFolder(this.checkpoint.folder, name) : undefined;
    if (changes && learner?.source === undefined) return this.loadFromStart(name, { values: learner?.values, saved });
    const named = await this.openOther(learner?.source ?? name);
    const source = { ...named, adapter: (await this.carrying(saved, named)).adapter };
    const limits = limitsBeside(inputs.limits, this.plan.source.config, source.config, device.memory);
    return this.place(name, source, limits, { fixed: !changes, saved, lora: source.adapter?.settings });
  }

  /** A model that shares nothing with the policy. */
  private async openOther(name: string): Promise<ModelSource> {
    const { stage, rack, outside } = this.plan;
    const folder = this.finished.get(name);
    if (folder !== undefined) return openAsTrained({ source: folder, chat: stage.model.chat }, this.supervision);
    if (outside.has(name)) return outside.get(name)!;
    const names = ['policy', 'reference', ...rack.learners.keys(), ...this.finished.keys(), ...outside.keys()];
    throw new UserError(`no model is named "${name}".${suggest(name, names)}`);
  }

  override async dispose(): Promise<void> {
    await super.dispose();
    (await this.sharedBase?.catch(() => undefined))?.weights.dispose();
  }
}
