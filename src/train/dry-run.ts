// `rlr train --dry-run`: all the checks of a real run, and what it would do, without training or storing anything.
import { accessSync, constants, existsSync } from 'node:fs';
import { join, sep } from 'node:path';
import { isIntact } from '../checkpoint/damage.js';
import { hashWeights } from '../checkpoint/identity.js';
import type { ModelSource } from '../checkpoint/source.js';
import { inspectTask } from '../data/inspect.js';
import type { Duplicates, Overlap } from '../data/inspect.js';
import type { Problem, Rejection } from '../data/types.js';
import type { EngineOptions } from '../eval/engine.js';
import { blueprintOf, countParameters } from '../families/catalog.js';
import { sizeOf, tensorsIn } from '../nn/parameters.js';
import { memoryBudget } from '../policy/memory.js';
import { loadRecipe } from '../recipe/load.js';
import type { RecipeInput } from '../recipe/load.js';
import type { Recipe } from '../recipe/schema.js';
import { withoutSecrets } from '../recipe/secrets.js';
import { requireFreeName } from '../store/runs.js';
import { DATABASE_FILE, withStore } from '../store/store.js';
import type { Store } from '../store/store.js';
import { DiskError } from '../util/disk.js';
import { firstItems } from '../util/lazy-list.js';
import { sum } from '../util/numbers.js';
import { nearestExisting } from '../util/real-path.js';
import { supervise } from '../util/reporter.js';
import { estimateDisk } from './estimate/disk.js';
import type { DiskEstimate } from './estimate/disk.js';
import { estimateTime } from './estimate/time.js';
import type { TimeEstimate } from './estimate/time.js';
import { firstExample } from './first-example.js';
import type { FirstExample } from './first-example.js';
import { withPlans } from './plan.js';
import type { StagePlan } from './stage-plan.js';
import { checkNewRun } from './preflight.js';
import { cacheFolders } from './stage-cache.js';
import { epochSize, problemsPerStep } from './stage-length.js';

interface PartSummary {
  name: string;
  source: string;
  checker: string;
  /** Of the problems drawn, and how many times that takes the stage through the part, retries aside. */
  share: number;
  epochs: number;
  rows: number;
  usable: number;
  validation: number;
  test: number;
  rewards: string[];
  first: Pick<Problem, 'prompt' | 'answer'> | null;
}

export interface DryRun {
  recipe: Recipe;
  /** Of the last stage, as are `example`, `prompt` and `model`. */
  dataset: {
    checker: string;
    /** Those that feed no prompt, completion, answer, id or checker. Rewards may still read them. */
    unused_columns: string[];
    rows: number;
    usable: number;
    first: Pick<Problem, 'prompt' | 'answer'>[];
    validation: number;
    test: number;
    rejected: Rejection[];
    too_long: number;
    token_limit: number;
    longest_prompt: number;
    without_reply: number;
    duplicates: Omit<Duplicates, 'uniquePrompts'> & { unique_prompts: number };
    overlaps: { bench: string; count: number; examples: { id: string; bench_id: string; question: string }[] }[];
    overlap_not_checked: string[];
    /** Of a mix, and otherwise empty. */
    parts: PartSummary[];
  };
  example: FirstExample;
  /** Of the same problem. */
  prompt: { text: string; ids: number[]; stop_ids: readonly number[] };
  model: { parameters: number; context: number; device: string };
  /** In bytes. The peak is that of the hungriest stage, if every completion runs to its limit. */
  memory: { expected_peak: number; budget: number; micro_batch: number; recompute: boolean };
  disk: DiskEstimate;
  /** `epochs` are the passes over its problems, retries aside. `seconds` is null for a stage that was not timed. */
  stages: {
    name: string;
    type: string;
    steps: number;
    epochs: number;
    cached: boolean;
    seconds: TimeEstimate | null;
  }[];
}

export interface DryRunOptions extends RecipeInput, EngineOptions {
  name?: string;
  /** Measure the device for a moment, to estimate each stage's time. The command line does. */
  timed?: boolean;
}

const describeOverlap = ({ bench, count, examples }: Overlap): DryRun['dataset']['overlaps'][number] => ({
  bench,
  count,
  examples: examples.map(({ id, benchId, question }) => ({ id, bench_id: benchId, question })),
});

function describeParts({ stage, task: { parts = [] }, problems }: StagePlan): PartSummary[] {
  const drawn = stage.train.steps * problemsPerStep(stage);
  const rewards = stage.type === 'rl' ? stage.rewards : [];
  return parts.map(({ name, weight, task }, at) => {
    const { start, length: usable } = problems.parts![at]!;
    const share = weight / sum(parts.map((part) => part.weight));
    const first = usable > 0 ? problems.at(start)! : undefined;
    return {
      name,
      source: task.name,
      checker: task.checker,
      share,
      epochs: usable > 0 ? (share * drawn) / usable : 0,
      rows: task.rows,
      usable,
      validation: task.validation.length,
      test: task.test.length,
      rewards: rewards.filter(({ datasets }) => datasets?.includes(name) ?? true).map((reward) => reward.name),
      first: first ? { prompt: first.prompt, answer: first.answer } : null,
    };
  });
}

/** What creating the run would find of its store and its name. */
function checkStore(store: Store, name: string | undefined): void {
  const folder = nearestExisting(store.folder);
  const database = join(store.folder, DATABASE_FILE);
  // The slash makes a file in a folder's place an error.
  for (const path of [folder + sep, ...(existsSync(database) ? [database] : [])]) {
    try {
      accessSync(path, constants.W_OK);
    } catch (error) {
      throw new DiskError(database, error);
    }
  }
  if (name !== undefined) requireFreeName(store, name);
}

// Reading this many takes about a second.
const MOST_WEIGHTS_READ = 2e8;

/**
 * Reads each tensor as loading the model would, and keeps none. Of a large model it checks only their names, types and
 * shapes, and a hub model's are only asked for.
 */
async function checkWeights(source: ModelSource, signal?: AbortSignal): Promise<void> {
  const base = source.adapter?.base ?? source;
  if (!base.origin || base.askForWeights) return void (await base.askForWeights?.());
  if (countParameters(base.config) <= MOST_WEIGHTS_READ) return void (await hashWeights(source, signal));
  const read = await base.openWeights();
  for (const tensor of tensorsIn(blueprintOf(base.config).parameters))
    read({ ...tensor, first: sizeOf(tensor) }, new Float32Array());
}

export async function dryRun(options: DryRunOptions): Promise<DryRun> {
  const loaded = await loadRecipe(options);
  if (loaded.undone) throw loaded.undone;
  return withPlans(loaded, { ...options, isDry: true }, async (plans) => {
    await checkNewRun(plans, supervise(options));
    const store = await withStore(options, 'read', (opened) => {
      checkStore(opened, options.name);
      return opened.folder;
    });
    const sources = plans.flatMap(({ source, outside }) => [source, ...outside.values()]);
    for (const one of new Map(sources.map((source) => [source.openWeights, source])).values())
      await checkWeights(one, options.signal);
    const { stage, task, problems, source, device, memory } = plans.at(-1)!;
    const { duplicates, overlaps, notChecked } = await inspectTask(task, supervise(options));
    const { uniquePrompts, ...repeats } = duplicates;
    const first = firstItems(task.train, 3);
    const shown = problems.at(0)!.prompt;
    const prompting = plans.at(-1)!.agent?.prompting(source.tokenizer) ?? source.tokenizer;
    const text = prompting.renderPrompt(shown);
    const folders = cacheFolders(plans);
    const isCached = (name: string): boolean => folders.has(name) && isIntact(folders.get(name)!);
    const toRun = plans.filter((plan) => !isCached(plan.stage.name));
    const { reporter } = supervise(options);
    const disk = estimateDisk(plans, toRun, { reporter, store, refuses: true });
    const times = new Map<StagePlan, TimeEstimate | null>();
    for (const plan of options.timed ? toRun : []) times.set(plan, await estimateTime(plan, plans, supervise(options)));
    return {
      recipe: withoutSecrets(loaded.recipe),
      dataset: {
        checker: task.checker,
        unused_columns: task.unusedColumns ?? [],
        rows: task.rows,
        usable: problems.length,
        first: first.map(({ prompt, answer }) => ({ prompt, answer })),
        validation: task.validation.length,
        test: task.test.length,
        rejected: [...task.rejected, ...problems.refused],
        too_long: problems.tooLong,
        token_limit: problems.limit,
        longest_prompt: problems.longestPrompt,
        without_reply: problems.withoutReply,
        duplicates: { ...repeats, unique_prompts: uniquePrompts },
        overlaps: overlaps.map(describeOverlap),
        overlap_not_checked: notChecked,
        parts: describeParts(plans.at(-1)!),
      },
      example: firstExample(plans.at(-1)!, text),
      prompt: {
        text,
        ids: prompting.encodePrompt(shown),
        stop_ids: source.tokenizer.stopIds,
      },
      model: {
        parameters: countParameters(source.config),
        context: source.config.contextLength,
        device: device.description,
      },
      memory: {
        expected_peak: Math.max(...toRun.map((plan) => plan.memory.expectedPeak)),
        budget: memoryBudget(stage.train.memory, device.memory),
        micro_batch: memory.limits.microBatch,
        recompute: memory.limits.recompute,
      },
      disk,
      stages: plans.map((plan) => ({
        name: plan.stage.name,
        type: plan.stage.type,
        steps: plan.stage.train.steps,
        epochs: (plan.stage.train.steps * problemsPerStep(plan.stage)) / epochSize(plan.problems),
        cached: isCached(plan.stage.name),
        seconds: times.get(plan) ?? null,
      })),
    };
  });
}
