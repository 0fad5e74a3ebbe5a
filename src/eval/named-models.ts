// Opens the models that store/model-names.ts finds.
import { LocalModel } from '../policy/local-model.js';
import { openFolder, openModelSource } from '../checkpoint/source.js';
import type { ModelSource } from '../checkpoint/source.js';
import { extendContext } from '../families/rope.js';
import type { ChatSetting, ModelSpec } from '../model/spec.js';
import { findSubject } from '../store/groups.js';
import { locateModel, resolveModel, runNamedIn, runNameOf, splitName } from '../store/model-names.js';
import type { Location, NamedModel, OpenedModel } from '../store/model-names.js';
import { listRuns } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { withStore } from '../store/store.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import type { Supervision } from '../util/reporter.js';
import { suggest } from '../util/suggest.js';
import type { EngineOptions } from './engine.js';
import { loadFrozen } from './engine.js';

// What a scorer's batches are planned for outside training. Longer sequences run one at a time.
const USUAL_SEQUENCE = { prompts: 1, completionsPerPrompt: 1, promptTokens: 1024, completionTokens: 1 };

export interface NamingOptions extends EngineOptions {
  /** A stored run's own: it goes on with the checkpoints that it began with. */
  pinned?: Run['pinned'];
}

export async function openLocation({ spec, seed = 0, near, begunBy }: Location, supervision: Supervision) {
  const source = await (near
    ? openFolder(spec.source!, spec.chat, supervision, near)
    : openModelSource(spec, seed, supervision));
  if (begunBy && (await source.fingerprint(supervision.signal)) !== begunBy.inputs[begunBy.recipe.name]!.model)
    throw new UserError(`${begunBy.recipe.model.source} has changed since "${begunBy.name}" began from it.`);
  return source;
}

/** A run's model keeps the context that it was trained with. */
function withName(source: ModelSource, named: NamedModel): OpenedModel {
  if (named.run) extendContext(source.config, named.run.inputs[named.stage.name]?.context ?? 0);
  return { ...source, named };
}

/** By default, with the `chat` setting of its run. */
export async function openModel(
  store: Store,
  named: NamedModel,
  supervision: Supervision,
  chat?: ChatSetting,
): Promise<OpenedModel> {
  const { spec, ...rest } = locateModel(store, named);
  const source = await openLocation({ ...rest, spec: { ...spec, chat: chat ?? spec.chat } }, supervision);
  return withName(source, named);
}

/** A recipe that names a run and no step means its result. */
function resolveInRecipe(store: Store, name: string, { pinned }: NamingOptions): NamedModel {
  const run = runNamedIn(store, name);
  const isLast = run && (splitName(store, name).at ?? run.recipe.name) === run.recipe.name;
  if (isLast && run.status !== 'finished' && !Object.hasOwn(pinned ?? {}, name)) {
    throw new UserError(
      `the run "${run.name}" has not finished. Finish it, or name one of its checkpoints, as ${run.name}@<step>.`,
    );
  }
  return resolveModel(store, name, pinned);
}

/** A recipe's `model`, unless that is an earlier stage. A bare word that names no run is asked of the hub, as `gpt2` is. */
export function openRecipeModel(spec: ModelSpec, seed: number, options: NamingOptions): Promise<OpenedModel> {
  const [name, supervision] = [runNameOf(spec), supervise(options)];
  if (name === undefined || spec.shape) return openModelSource(spec, seed, supervision);
  return withStore(options, 'read', (store) => {
    if (name.includes('@') || findSubject(store, name))
      return openModel(store, resolveInRecipe(store, name, options), supervision, spec.chat);
    return openModelSource(spec, seed, supervision).catch((error: unknown) => {
      if (!(error instanceof UserError) || error.place) throw error;
      const hint = suggest(
        name,
        listRuns(store).map((run) => run.name),
      );
      throw new UserError(`${error.problem} No run in ${store.folder} has that name either.${hint}`);
    });
  });
}

/** A scorer's prompts are rendered as they were in its training. */
async function asTrained(location: Location, supervision: Supervision): Promise<ModelSource> {
  const { spec } = location;
  const source = await openLocation(location, supervision);
  const chat = source.scoring?.scorer.chat ?? spec.chat;
  return chat === spec.chat ? source : openLocation({ ...location, spec: { ...spec, chat } }, supervision);
}

export const openAsTrained = (spec: ModelSpec, supervision: Supervision): Promise<ModelSource> =>
  asTrained({ spec }, supervision);

/** A model that a part names, and that no stage trains. */
export const openNamedModel = (name: string, options: NamingOptions): Promise<OpenedModel> =>
  withStore(options, 'read', async (store) => {
    const named = resolveInRecipe(store, name, options);
    return withName(await asTrained(locateModel(store, named), supervise(options)), named);
  });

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
