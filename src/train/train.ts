// `rlr train` and `rlr resume`.
import { existsSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import type { Dialect } from '../data/read/dialect.js';
import { withDialect } from '../data/spec.js';
import type { EngineOptions } from '../eval/engine.js';
import { currentSummary } from '../eval/results.js';
import { withChanges } from '../recipe/changes.js';
import { loadRecipe } from '../recipe/load.js';
import type { RecipeInput } from '../recipe/load.js';
import type { Recipe, Stage } from '../recipe/schema.js';
import { listCheckpoints } from '../store/checkpoints.js';
import { beginAgain, endLengthening, restoreFinish } from '../store/lengthening.js';
import { recordNeeds, stepsOfNamedRuns, whileStarting } from '../store/needs.js';
import { removeStages } from '../store/prune.js';
import { checkRunName, createRun, lockRun, requireRun, setInputs, setStatus } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import { lastStep } from '../store/steps.js';
import { withStore } from '../store/store.js';
import type { Store } from '../store/store.js';
import type { RunSummary } from '../store/summary.js';
import { tracked } from '../track/live.js';
import { DiskError } from '../util/disk.js';
import { Interrupted, messageOf, UserError } from '../util/errors.js';
import { publishSharedFolder } from '../util/publish.js';
import { supervise } from '../util/reporter.js';
import type { Supervision } from '../util/reporter.js';
import { VERSION } from '../util/version.js';
import { announceChanges, checkedChanges, commandFor, loadChanged } from './changing.js';
import type { ChangeRequest } from './changing.js';
import { estimateDisk } from './estimate/disk.js';
import { inputsOf, reconcile, requireInputs } from './inputs.js';
import { runStage } from './loop.js';
import { withPlans } from './plan.js';
import type { StagePlan } from './stage-plan.js';
import { announce, checkNewRun } from './preflight.js';
import { heldOutBy, recordProblems } from './record.js';
import type { Watching } from './session.js';
import { cacheFolders, checkpointsFor, ensureCached } from './stage-cache.js';

interface RunOptions extends EngineOptions, Pick<Watching, 'onStep'> {
  /** Gets the run's name before it trains. */
  onStart?: (run: string) => void;
}

export interface TrainOptions extends RecipeInput, RunOptions {
  /** By default, the recipe's name and a number. */
  name?: string;
  /** Runs that differ only in their seed share a group. */
  group?: string;
  /** The inputs that a sweep found. A run that waited in its queue is refused if they have changed. */
  expects?: Run['inputs'];
}

export interface ResumeOptions extends RunOptions, Dialect, ChangeRequest {
  run: string;
  /** Go on although the data, the starting model or the user's code has changed. */
  force?: boolean;
}

async function runStages(store: Store, run: Run, plans: StagePlan[], supervision: Watching): Promise<void> {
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
      commandFor(requireRun(store, name), run.recipe),
  );
  return true;
}

/** A run that is interrupted is not an error: it is returned with that status. */
async function carryOut(store: Store, run: Run, plans: StagePlan[], supervision: Watching): Promise<RunSummary> {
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
  const supervision = { ...supervise(options), onStep: options.onStep };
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
      const folders = cacheFolders(plans);
      const toRun = plans.filter(({ stage }) => !existsSync(folders.get(stage.name) ?? ''));
      estimateDisk(plans, toRun, { ...supervision, store: store.folder, refuses: false });
      const pinned = stepsOfNamedRuns(plans);
      const { run, lock } = createRun(store, { name: options.name, stem: loaded.label }, { ...description, pinned });
      supervision.reporter.info(`Run ${run.name}, on ${plans.at(-1)!.device.description}.`);
      options.onStart?.(run.name);
      const work = () => carryOut(store, run, plans, supervision);
      return tracked(options, run, supervision.reporter, work).finally(() => lock.release());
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
  const supervision = { ...supervise(options), onStep: options.onStep };
  return withStore(options, 'read', async (store) => {
    const lock = lockRun(requireRun(store, options.run));
    try {
      const run = readAs(requireRun(store, options.run), options);
      if (run.finish && options.steps === run.finish.steps && !options.set?.length) {
        const user = restoreFinish(store, run);
        if (user)
          throw new UserError(`${user} reads a later checkpoint of "${run.name}", which therefore has to stay.`);
        return await currentSummary(store, requireRun(store, run.name));
      }
      const asFinished = (): Promise<RunSummary> => {
        const further = run.setAside ? commandFor(run, withChanges(run.recipe, run.setAside.changes)) : '--steps.';
        supervision.reporter.info(`The run ${run.name} has already finished. To train it further, give ${further}`);
        return currentSummary(store, run);
      };
      const asksNothing = !options.set?.length && (options.steps ?? run.recipe.train.steps) === run.recipe.train.steps;
      if (run.status === 'finished' && asksNothing) return await asFinished();
      const { before, loaded } = await loadChanged(run, options);
      const planning = { ...options, pinned: run.pinned, heldBefore: heldOutBy(store, run) };
      return await withPlans(loaded, planning, async (plans) => {
        reconcile(run, plans, options.force ?? false, supervision);
        const { stage, inputs } = plans.at(-1)!;
        const changes = checkedChanges(store, run, [before, loaded.recipe], plans.at(-1)!, options);
        if (run.status === 'finished' && changes.length === 0) return asFinished();
        await announce(plans, supervision);
        inputs.extendedFrom = run.inputs[stage.name]!.extendedFrom;
        if (run.status === 'finished') inputs.extendedFrom = [...(inputs.extendedFrom ?? []), lastStep(store, run)];
        const pinned = stepsOfNamedRuns(plans);
        beginAgain(store, { ...run, pinned }, changes, inputsOf(plans));
        const begun = requireRun(store, run.name);
        stage.changes = begun.recipe.changes;
        announceChanges(run.recipe, begun.recipe, supervision.reporter);
        options.onStart?.(run.name);
        return tracked(options, begun, supervision.reporter, () => carryOut(store, begun, plans, supervision));
      });
    } finally {
      lock.release();
    }
  });
}
