// `rlr train` and `rlr resume`.
import { existsSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import type { Dialect } from '../data/read/dialect.js';
import { withDialect } from '../data/spec.js';
import type { EngineOptions } from '../eval/engine.js';
import { currentSummary } from '../eval/results.js';
import { loadRecipe, reloadRecipe } from '../recipe/load.js';
import type { RecipeRequest } from '../recipe/load.js';
import type { Recipe, Stage } from '../recipe/schema.js';
import { listCheckpoints } from '../store/checkpoints.js';
import { beginAgain, endLengthening, restoreFinish } from '../store/lengthening.js';
import { recordNeeds, stepsOfNamedRuns, whileStarting } from '../store/needs.js';
import { removeStages } from '../store/prune.js';
import { checkRunName, createRun, lockRun, requireRun, setInputs, setStatus } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { withStore } from '../store/store.js';
import type { Store } from '../store/store.js';
import type { RunSummary } from '../store/summary.js';
import { DiskError } from '../util/disk.js';
import { Interrupted, messageOf, UserError } from '../util/errors.js';
import { publishSharedFolder } from '../util/publish.js';
import { supervise } from '../util/reporter.js';
import type { Supervision } from '../util/reporter.js';
import { VERSION } from '../util/version.js';
import { lengthened, warnOfSchedules } from './extend.js';
import { inputsOf, reconcile, requireInputs } from './inputs.js';
import { runStage } from './loop.js';
import { withPlans } from './plan.js';
import type { StagePlan } from './stage-plan.js';
import { announce, checkNewRun } from './preflight.js';
import { heldOutBy, recordProblems } from './record.js';
import { cacheFolders, checkpointsFor, ensureCached } from './stage-cache.js';

interface RunOptions extends EngineOptions {
  /** Gets the run's name before it trains. */
  onStart?: (run: string) => void;
}

export interface TrainOptions extends RecipeRequest, RunOptions {
  /** By default, the recipe's name and a number. */
  name?: string;
  /** Runs that differ only in their seed share a group. */
  group?: string;
  /** The inputs that a sweep found. A run that waited in its queue is refused if they have changed. */
  expects?: Run['inputs'];
}

export interface ResumeOptions extends RunOptions, Dialect {
  run: string;
  /** Go on although the data, the starting model or the user's code has changed. */
  force?: boolean;
  /** Lengthens the last stage, finished or not, to this many steps in all. */
  steps?: number;
}

async function runStages(store: Store, run: Run, plans: StagePlan[], supervision: Supervision): Promise<void> {
  const folders = cacheFolders(plans, run);
  const finished = new Map<string, string>();
  const session = { ...supervision, store, run, finished };
  for (const plan of plans.slice(0, -1)) {
    const { name } = plan.stage;
    const folder = folders.get(name)!;
    const checkpoints = checkpointsFor(run, folder);
    if (!existsSync(folder) && listCheckpoints(run.folder).length > 0) {
      supervision.reporter.warn(
        `The stage ${name} is not in the cache, and is trained again. On a GPU or another device, a reference or ` +
          'teacher that comes from it will differ from the one that this run began with.',
      );
    }
    await ensureCached(folder, name, supervision, () =>
      runStage(plan, { ...session, checkpoints }, (policy) =>
        publishSharedFolder(folder, (draft) => policy.save(draft)),
      ),
    );
    finished.set(name, folder);
    setInputs(store, run, inputsOf(plans, finished));
  }
  removeStages(store, run);
  await runStage(plans.at(-1)!, { ...session, checkpoints: run.folder });
}

/** A lengthening that fails, or is stopped with nothing saved, leaves the run finished. Returns whether it did. */
function fallBack(store: Store, name: string, interrupted: boolean, { reporter }: Supervision): boolean {
  const run = requireRun(store, name);
  const saved = listCheckpoints(run.folder).at(-1)?.step ?? 0;
  if (!run.finish || (interrupted && saved > run.finish.steps) || restoreFinish(store, run) !== undefined) return false;
  const kept = ` Steps up to ${saved} are set aside. Once the cause is mended, go on from there with:`;
  reporter.info(
    `The run ${name} is still finished, at step ${run.finish.steps}.${saved > run.finish.steps ? kept : ' Try again with:'} ` +
      `rlr resume ${name} --steps ${run.recipe.train.steps}`,
  );
  return true;
}

/** A run that is interrupted is not an error: it is returned with that status. */
async function carryOut(store: Store, run: Run, plans: StagePlan[], supervision: Supervision): Promise<RunSummary> {
  try {
    recordNeeds(store, run);
    await recordProblems(store, run, plans, supervision);
    await runStages(store, run, plans, supervision);
    if (run.finish) endLengthening(store, requireRun(store, run.name));
    else setStatus(store, run, 'finished');
  } catch (caught) {
    const error = store.explain(caught);
    const interrupted = error instanceof Interrupted;
    let isFinished = false;
    try {
      isFinished = fallBack(store, run.name, interrupted, supervision);
      if (!isFinished)
        setStatus(store, run, interrupted ? 'interrupted' : 'failed', interrupted ? null : messageOf(error));
    } catch {
      // The store may be what failed. The run then shows as interrupted, and the first error is the one to tell.
    }
    if (error instanceof DiskError && !isFinished) {
      const step = listCheckpoints(run.folder).at(-1)?.step;
      const kept = step === undefined ? '' : `The checkpoint of step ${step} is safe. `;
      supervision.reporter.info(`${kept}Once the cause is mended, continue with: rlr resume ${run.name}`);
    }
    if (!interrupted || isFinished) throw error;
  }
  return currentSummary(store, requireRun(store, run.name));
}

export async function train(options: TrainOptions): Promise<RunSummary> {
  if (options.name !== undefined) checkRunName(options.name);
  const loaded = await loadRecipe(options);
  if (loaded.undone && !options.expects) throw loaded.undone;
  const supervision = supervise(options);
  const start = async (plans: StagePlan[]): Promise<RunSummary> => {
    if (options.expects) requireInputs(plans, options.expects);
    // A sweep has judged what is idle in its runs.
    await checkNewRun(plans, supervision, options.expects && (() => {}));
    const environment = {
      rlr: VERSION,
      node: process.version,
      platform: `${process.platform} ${process.arch}`,
      processor: cpus()[0]?.model ?? '',
      memory: totalmem(),
    };
    const description = { group: options.group ?? null, recipe: loaded.recipe, inputs: inputsOf(plans), environment };
    return withStore(options, 'write', async (store) => {
      const pinned = stepsOfNamedRuns(store, plans);
      const { run, lock } = createRun(store, { name: options.name, stem: loaded.label }, { ...description, pinned });
      supervision.reporter.info(`Run ${run.name}, on ${plans.at(-1)!.device.description}.`);
      options.onStart?.(run.name);
      return carryOut(store, run, plans, supervision).finally(() => lock.release());
    });
  };
  return whileStarting(options, [loaded.recipe], () => withPlans(loaded, options, start));
}

/** A resume may say how the data files are read, and the run keeps that. It is still held to the same problems. */
function readAs(run: Run, dialect: Dialect): Run {
  const laid = <One extends Stage>(stage: One): One => ({ ...stage, dataset: withDialect(stage.dataset, dialect) });
  return { ...run, recipe: { ...laid<Recipe>(run.recipe), stages: run.recipe.stages.map(laid) } };
}

export function resume(options: ResumeOptions): Promise<RunSummary> {
  const supervision = supervise(options);
  return withStore(options, 'read', async (store) => {
    const lock = lockRun(requireRun(store, options.run));
    try {
      const run = readAs(requireRun(store, options.run), options);
      if (run.finish && options.steps === run.finish.steps) {
        const user = restoreFinish(store, run);
        if (user)
          throw new UserError(`${user} reads a later checkpoint of "${run.name}", which therefore has to stay.`);
        return await currentSummary(store, requireRun(store, run.name));
      }
      const longer = lengthened(run, options.steps);
      if (run.status === 'finished' && !longer) {
        supervision.reporter.info(
          `The run ${run.name} has already finished. To train it further, give --steps${run.setAside ? ` ${run.setAside.steps}` : ''}.`,
        );
        return await currentSummary(store, run);
      }
      const planning = { ...options, pinned: run.pinned, heldBefore: heldOutBy(store, run) };
      return await withPlans(await reloadRecipe(longer ?? run.recipe, run.name), planning, async (plans) => {
        reconcile(run, plans, options.force ?? false, supervision);
        await announce(plans, supervision);
        const { stage, inputs } = plans.at(-1)!;
        inputs.extendedFrom = run.inputs[stage.name]!.extendedFrom;
        if (longer) {
          inputs.extendedFrom = [...(inputs.extendedFrom ?? []), run.recipe.train.steps];
          warnOfSchedules(run, stage, supervision.reporter);
        }
        const pinned = stepsOfNamedRuns(store, plans);
        beginAgain(store, { ...run, pinned }, stage.train.steps, inputsOf(plans));
        options.onStart?.(run.name);
        return carryOut(store, requireRun(store, run.name), plans, supervision);
      });
    } finally {
      lock.release();
    }
  });
}
