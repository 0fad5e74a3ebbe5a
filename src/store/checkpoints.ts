// A checkpoint is a Hugging Face model or a PEFT adapter, plus rlr's own state and, in the latest, the optimizer's.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { STATE_FILE } from '../checkpoint/files.js';
import { learnerFolder } from '../checkpoint/identity.js';
import { metadataOf } from '../checkpoint/safetensors.js';
import type { LocalModel } from '../policy/local-model.js';
import { isRecord } from '../util/collections.js';
import { codeOf, messageOf, RunError, UserError } from '../util/errors.js';
import { sum } from '../util/numbers.js';
import { publishFolder } from '../util/publish.js';
import { withoutVariables, withVariables } from '../util/secrets.js';
import { LOCK_FILE } from './store.js';
import { parseBesideTraces, stringifyBesideTraces } from './traces.js';

const FORMAT = 1;
const OPTIMIZER_FILE = 'optimizer.safetensors';
/** In the optimizer's metadata: the state of the model that its moments belong to. */
const OWNER_KEY = 'rlr_model';

export interface Checkpoint {
  folder: string;
  step: number;
}

interface ModelState {
  /** Optimizer steps applied. With none, there is no optimizer file. */
  updates: number;
  weights_sha256: string;
}

export interface CheckpointState extends ModelState {
  format: number;
  step: number;
  /** The parts' own models, by name. */
  learners?: Record<string, ModelState>;
  /** Each part's state, by its place in the recipe. */
  parts: Record<string, unknown>;
}

export const savedModelFolder = (checkpoint: string, name: string): string =>
  name === 'policy' ? checkpoint : join(checkpoint, 'learners', learnerFolder(name));

/** Oldest first. A save that was cut short never has such a name. */
export function listCheckpoints(folder: string): Checkpoint[] {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => /^step-\d+$/.test(name)) : [];
  return names
    .map((name) => ({ folder: join(folder, name), step: Number(name.slice('step-'.length)) }))
    .sort((a, b) => a.step - b.step);
}

/** Those that it has: the policy's, and each learner's. */
export function optimizerFiles({ folder }: Checkpoint): string[] {
  const learners = join(folder, 'learners');
  const folders = [folder, ...(existsSync(learners) ? readdirSync(learners) : []).map((name) => join(learners, name))];
  return folders.map((own) => join(own, OPTIMIZER_FILE)).filter((file) => existsSync(file));
}

/** Saves the models as they are when it is called, or nothing. */
export async function saveCheckpoint(
  folder: string,
  step: number,
  models: ReadonlyMap<string, LocalModel>,
  parts: CheckpointState['parts'],
): Promise<void> {
  const changes = (): number => sum([...models.values()].map((model) => model.changes));
  const changesAtStart = changes();
  const states = new Map<string, ModelState>();
  for (const [name, model] of models) {
    if (!(await model.weightsAreFinite()))
      throw new RunError(`The weights overflowed by step ${step}, and were not saved. Lower train.lr.`);
    states.set(name, { updates: model.updates, weights_sha256: await model.weightsSha256() });
  }
  const { policy, ...learners } = Object.fromEntries(states);
  const state: CheckpointState = { format: FORMAT, step, ...policy!, learners, parts };
  const checkpoint = join(folder, `step-${String(step).padStart(6, '0')}`);
  await publishFolder(checkpoint, async (draft) => {
    for (const [name, model] of models) {
      const own = savedModelFolder(draft, name);
      mkdirSync(own, { recursive: true });
      await model.save(own);
      const owner = { [OWNER_KEY]: JSON.stringify(states.get(name)) };
      if (model.updates > 0) await model.saveOptimizer(join(own, OPTIMIZER_FILE), owner);
    }
    // A step that failed may have left an update under way.
    if (changes() !== changesAtStart)
      throw new RunError(`The weights changed after step ${step}, which was not saved.`);
    writeFileSync(join(draft, STATE_FILE), withoutVariables(stringifyBesideTraces(draft, state)));
  });
  for (const [name, model] of models) model.assembly.base.keptIn = savedModelFolder(checkpoint, name);
}

function readState({ folder }: Checkpoint): CheckpointState {
  const file = join(folder, STATE_FILE);
  let state: Partial<CheckpointState> | null;
  try {
    state = JSON.parse(readFileSync(file, 'utf8')) as typeof state;
  } catch (error) {
    throw new UserError(`cannot read this checkpoint's state: ${messageOf(error)}.`, { file });
  }
  if (Number(state?.format) > FORMAT)
    throw new UserError('a newer version of rlr wrote this checkpoint. Update rlr to open it.', { file: folder });
  if (typeof state?.weights_sha256 !== 'string' || !isRecord(state.parts))
    throw new UserError("this is not a checkpoint's state.", { file });
  return state as CheckpointState;
}

export const savedWeightsSha256 = (checkpoint: Checkpoint): string => readState(checkpoint).weights_sha256;

/** An adapter's base lies outside its checkpoint, so it can change or be replaced. */
export async function requireSavedWeights(
  checkpoint: Checkpoint,
  model: LocalModel,
  name = 'policy',
  state = readState(checkpoint),
): Promise<ModelState> {
  const saved = name === 'policy' ? state : state.learners?.[name];
  if (saved?.weights_sha256 === (await model.weightsSha256())) return saved;
  const { adapter, base } = model.assembly;
  const remedy = `${adapter ? `If ${base.source.origin!.name} has changed, put it back. If not, d` : 'D'}elete this checkpoint to use the one before.`;
  throw new UserError(`its weights are not the ones that were saved. ${remedy}`, { file: checkpoint.folder });
}

/** An earlier stage is shared through the cache, so only a run's last may go on without its optimizer. */
const isOfLastStage = ({ folder }: Checkpoint): boolean => existsSync(join(dirname(folder), LOCK_FILE));

/** What to delete, and what a resume does then. */
function wayBack(checkpoint: Checkpoint): string {
  const { folder } = checkpoint;
  const earlier = listCheckpoints(dirname(folder)).at(-2);
  if (!earlier) return `${folder} to start this stage again`;
  const way = `${folder} to go on from step ${earlier.step}`;
  if (optimizerFiles(earlier).length > 0) return way;
  return isOfLastStage(checkpoint) ? `${way} with --fresh-optimizer` : `${dirname(folder)} to start this stage again`;
}

/** Says how to go on from a file of the checkpoint that is missing or damaged. Other errors pass unchanged. */
function withRemedy(checkpoint: Checkpoint, error: unknown): unknown {
  const missing = codeOf(error) === 'ENOENT' ? (error as NodeJS.ErrnoException).path : undefined;
  const place = error instanceof UserError ? error.place : { file: missing ?? '' };
  const problem = error instanceof UserError ? error.problem : 'this file is missing.';
  if (!place?.file.startsWith(checkpoint.folder) || /newer version|elete this checkpoint/.test(problem)) return error;
  if (basename(place.file) === OPTIMIZER_FILE) {
    const fault = problem.replace(/^its weights are not[^:]*: (.*? is damaged\.).*/s, '$1');
    const fresh = isOfLastStage(checkpoint)
      ? 'rlr resume --fresh-optimizer goes on from them'
      : 'a new run can start from them';
    const remedy = `The weights are whole, and ${fresh}. Or put it back, or move away ${wayBack(checkpoint)}.`;
    return new UserError(`${fault} ${remedy}`, place);
  }
  const opening = problem.replace(/ If not, put the file back\.$/, '');
  return new UserError(`${opening} Put it back, or delete ${wayBack(checkpoint)}.`, place);
}

/** Refuses a checkpoint that was once an older one, before anything is put on record. */
export function requireOptimizers(checkpoint: Checkpoint): void {
  try {
    const { updates, learners = {} } = readState(checkpoint);
    for (const [name, model] of Object.entries({ policy: { updates }, ...learners })) {
      const file = join(savedModelFolder(checkpoint.folder, name), OPTIMIZER_FILE);
      if (model.updates > 0 && !existsSync(file))
        throw new UserError('this file is missing. Only the latest checkpoint keeps it (train.keep_optimizers).', {
          file,
        });
    }
  } catch (error) {
    throw withRemedy(checkpoint, error);
  }
}

/** `load` reads the models from `checkpoint`. This checks them, and gives them their optimizers back. */
export async function restoreCheckpoint(
  checkpoint: Checkpoint,
  load: () => Promise<ReadonlyMap<string, LocalModel>>,
  freshOptimizer = false,
): Promise<CheckpointState['parts']> {
  try {
    const state = readState(checkpoint);
    for (const [name, model] of await load()) {
      const { updates, weights_sha256: sha256 } = await requireSavedWeights(checkpoint, model, name, state);
      if (updates === 0 || freshOptimizer) continue;
      const file = join(savedModelFolder(checkpoint.folder, name), OPTIMIZER_FILE);
      const owner = metadataOf(file, OWNER_KEY);
      if (owner && (owner.weights_sha256 !== sha256 || owner.updates !== updates))
        throw new UserError('this is the optimizer of another checkpoint.', { file });
      model.loadOptimizer(file, updates);
    }
    return parseBesideTraces(checkpoint.folder, withVariables(JSON.stringify(state.parts))) as CheckpointState['parts'];
  } catch (error) {
    throw withRemedy(checkpoint, error);
  }
}
