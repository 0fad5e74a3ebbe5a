// A checkpoint is a Hugging Face model or a PEFT adapter, plus the optimizer's moments and rlr's own state.
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { STATE_FILE } from '../checkpoint/files.js';
import { learnerFolder } from '../checkpoint/identity.js';
import { metadataOf } from '../checkpoint/safetensors.js';
import type { LocalModel } from '../policy/local-model.js';
import { isRecord } from '../util/collections.js';
import { codeOf, messageOf, RunError, UserError } from '../util/errors.js';
import { sum } from '../util/numbers.js';
import { publishFolder } from '../util/publish.js';
import { withoutVariables, withVariables } from '../util/secrets.js';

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
    writeFileSync(join(draft, STATE_FILE), withoutVariables(JSON.stringify(state)));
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

/** Says how to go on from a file of the checkpoint that is missing or damaged. Other errors pass unchanged. */
function withRemedy({ folder }: Checkpoint, error: unknown): unknown {
  const missing = codeOf(error) === 'ENOENT' ? (error as NodeJS.ErrnoException).path : undefined;
  const place = error instanceof UserError ? error.place : { file: missing ?? '' };
  const problem = error instanceof UserError ? error.problem : 'this file is missing.';
  if (!place?.file.startsWith(folder) || /newer version|elete this checkpoint/.test(problem)) return error;
  const earlier = listCheckpoints(dirname(folder)).at(-2);
  const fallback = earlier ? `go on from step ${earlier.step}` : 'start this stage again';
  if (place.file === join(folder, OPTIMIZER_FILE)) {
    const fault = problem.replace(/^its weights are not[^:]*: (.*? is damaged\.).*/s, '$1');
    const remedy = `The weights are whole, and a new run can start from them. Or put it back, or move ${folder} elsewhere`;
    return new UserError(`${fault} ${remedy} to ${fallback}.`, place);
  }
  const opening = problem.replace(/ If not, put the file back\.$/, '');
  return new UserError(`${opening} Put it back, or delete ${folder} to ${fallback}.`, place);
}

/** `load` reads the models from `checkpoint`. This checks them, and gives them their optimizers back. */
export async function restoreCheckpoint(
  checkpoint: Checkpoint,
  load: () => Promise<ReadonlyMap<string, LocalModel>>,
): Promise<CheckpointState['parts']> {
  try {
    const state = readState(checkpoint);
    for (const [name, model] of await load()) {
      const { updates, weights_sha256: sha256 } = await requireSavedWeights(checkpoint, model, name, state);
      if (updates === 0) continue;
      const file = join(savedModelFolder(checkpoint.folder, name), OPTIMIZER_FILE);
      const owner = metadataOf(file, OWNER_KEY);
      if (owner && (owner.weights_sha256 !== sha256 || owner.updates !== updates))
        throw new UserError('this is the optimizer of another checkpoint.', { file });
      model.loadOptimizer(file, updates);
    }
    return JSON.parse(withVariables(JSON.stringify(state.parts))) as CheckpointState['parts'];
  } catch (error) {
    throw withRemedy(checkpoint, error);
  }
}
