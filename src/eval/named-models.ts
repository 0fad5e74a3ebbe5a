// Models that a part names and no stage trains: a finished run, a folder or a Hugging Face id.
import { existsSync } from 'node:fs';
import { LocalModel } from '../policy/local-model.js';
import { openModelSource } from '../checkpoint/source.js';
import type { ModelSource } from '../checkpoint/source.js';
import type { ModelSpec } from '../model/spec.js';
import { listCheckpoints } from '../store/checkpoints.js';
import { namedRun } from '../store/needs.js';
import { requireRun } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { withStore } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import type { Supervision } from '../util/reporter.js';
import type { EngineOptions } from './engine.js';
import { loadFrozen } from './engine.js';

// What a scorer's batches are planned for outside training. Longer sequences run one at a time.
const USUAL_SEQUENCE = { prompts: 1, completionsPerPrompt: 1, promptTokens: 1024, completionTokens: 1 };

export interface NamingOptions extends EngineOptions {
  /** A stored run's own: it goes on with the checkpoints that it began with. */
  pinned?: Run['pinned'];
}

async function locate(name: string, options: NamingOptions): Promise<ModelSpec> {
  if (existsSync(name) || name.includes('/')) return { source: name, chat: true };
  const { run, step } = await withStore(
    options,
    'read',
    (store) => namedRun(store, name, options.pinned) ?? { run: requireRun(store, name), step: undefined },
  );
  const checkpoint = listCheckpoints(run.folder).findLast((one) => step === undefined || one.step === step);
  if (step !== undefined && !checkpoint)
    throw new UserError(`the run "${run.name}" has no checkpoint at step ${step}.`);
  if ((step === undefined && run.status !== 'finished') || !checkpoint)
    throw new UserError(
      `the run "${name}" has not finished. Finish it, or name one of its checkpoints, as ${name}@<step>.`,
    );
  return { source: checkpoint.folder, chat: run.recipe.model.chat };
}

/** A scorer's prompts are rendered as they were in its training. */
export async function openAsTrained(spec: ModelSpec, supervision: Supervision): Promise<ModelSource> {
  const source = await openModelSource(spec, 0, supervision);
  const chat = source.scoring?.scorer.chat ?? spec.chat;
  return chat === spec.chat ? source : openModelSource({ ...spec, chat }, 0, supervision);
}

export const openNamedModel = async (name: string, options: NamingOptions): Promise<ModelSource> =>
  openAsTrained(await locate(name, options), supervise(options));

/** Each is loaded when it is first asked for. */
export abstract class ModelsByName {
  private readonly loaded = new Map<string, Promise<LocalModel>>();

  protected abstract load(name: string): Promise<LocalModel>;

  get(name: string): Promise<LocalModel> {
    if (!this.loaded.has(name)) this.loaded.set(name, this.load(name));
    return this.loaded.get(name)!;
  }

  async dispose(): Promise<void> {
    for (const result of await Promise.allSettled(this.loaded.values())) {
      if (result.status === 'fulfilled') result.value.dispose();
    }
  }
}

/** Frozen models for rewards outside training. */
export class NamedModels extends ModelsByName {
  /** `folderOf` finds the result of a recipe's earlier stage, and gives undefined for any other name. */
  constructor(
    private readonly options: NamingOptions,
    private readonly folderOf?: (name: string) => Promise<string | undefined>,
  ) {
    super();
  }

  protected async load(name: string): Promise<LocalModel> {
    const source = await openNamedModel((await this.folderOf?.(name)) ?? name, this.options);
    return (await loadFrozen(source, [USUAL_SEQUENCE], this.options)).model;
  }
}
