// The disk that a run will take, and whether there is that much.
import { statfsSync, statSync } from 'node:fs';
import type { ModelSource } from '../../checkpoint/source.js';
import { blueprintOf } from '../../families/catalog.js';
import type { LoraSettings } from '../../nn/adapter.js';
import { loraBlueprintOf } from '../../nn/lora.js';
import { countWeights } from '../../nn/parameters.js';
import { trainsScorer } from '../../recipe/schema.js';
import { formatBytes } from '../../util/bytes.js';
import { groupBy } from '../../util/collections.js';
import { UserError } from '../../util/errors.js';
import { sum } from '../../util/numbers.js';
import { cachePath } from '../../util/paths.js';
import { nearestExisting } from '../../util/real-path.js';
import type { Reporter } from '../../util/reporter.js';
import type { StagePlan } from '../stage-plan.js';
import { completionsOf, workOf } from './workload.js';

/** A row of rlr.db with its index, besides its text and tokens. Measured on real runs. */
const ROW_BYTES = { step: 600, prompt: 80, rollout: 110, reward: 70, sample: 110 };
const FLOAT = Float32Array.BYTES_PER_ELEMENT;

/** In bytes. */
export interface DiskEstimate {
  /** The most that the run's folder holds, which is while one is being written, and what stays at the end. */
  checkpoints: { peak: number; kept: number };
  /** The earlier stages that are yet to be trained. */
  cache: number;
  /** Rows of the database, if every completion runs to its limit. */
  database: number;
  /** On the disk of the store. */
  free: number;
}

function savedWeights({ config }: ModelSource, lora?: LoraSettings): number {
  const blueprint = blueprintOf(config);
  return countWeights((lora ? loraBlueprintOf(blueprint, lora) : blueprint).parameters);
}

/** Of the policy alone, and of a checkpoint's models and their optimizers. */
function checkpointBytes({ stage, source, lora, rack, outside }: StagePlan, plans: readonly StagePlan[]) {
  const optimised = !(trainsScorer(stage) && stage.scorer.frozen_trunk);
  const models = [{ source: undefined, optimised }, ...rack.learners.values()].map((model) => {
    const earlier = plans.find((plan) => plan.stage.name === model.source);
    const from = outside.get(model.source ?? '') ?? earlier?.source;
    const count = from ? savedWeights(from, earlier?.lora ?? from.adapter?.settings) : savedWeights(source, lora);
    const files = sum(Object.values((from ?? source).files).map((text) => Buffer.byteLength(text)));
    return { weights: FLOAT * count + files, moments: model.optimised ? 2 * FLOAT * count : 0 };
  });
  return {
    policy: models[0]!.weights,
    weights: sum(models.map(({ weights }) => weights)),
    moments: sum(models.map(({ moments }) => moments)),
  };
}

/** `keepsBest` allows for a best step that is none of the latest. */
function folderBytes(plan: StagePlan, plans: readonly StagePlan[], keepsBest: boolean): DiskEstimate['checkpoints'] {
  const { train, eval: evaluation } = plan.stage;
  const { weights, moments } = checkpointBytes(plan, plans);
  const timesIn = (every: number): number => Math.ceil(train.steps / (every || train.steps));
  const hasBest = keepsBest && plan.inputs.validation!.length > 0 && evaluation.keep_best !== false;
  const [periodic, bests] = [timesIn(train.checkpoint_every), hasBest ? timesIn(evaluation.every) - 1 : 0];
  const after = (saves: number): number => {
    const kept = Math.min(saves, train.keep_checkpoints + Math.min(1, bests));
    return kept * weights + Math.min(kept, train.keep_optimizers ?? 1) * moments;
  };
  return { peak: after(periodic + bests - 1) + weights + moments, kept: after(periodic + bests) };
}

function databaseBytes(plan: StagePlan, isLast: boolean): number {
  const { stage } = plan;
  const { steps, step, benches, evaluations, problemBytes, tokenBytes } = workOf(plan, isLast);
  const samples = benches.map((one) => completionsOf(one) * (ROW_BYTES.sample + one.completionTokens * tokenBytes));
  const always = steps * (ROW_BYTES.step + 2 * FLOAT * step.prompts) + evaluations * sum(samples);
  if (stage.type !== 'rl') return always;
  const byToken = stage.shapers.length + stage.modifiers.length + plan.rack.learners.size > 0;
  const rollout =
    ROW_BYTES.rollout +
    ROW_BYTES.reward * stage.rewards.length +
    step.completionTokens * (tokenBytes + FLOAT + (byToken ? FLOAT : 0));
  const prompt = ROW_BYTES.prompt + problemBytes + FLOAT * step.promptTokens;
  return always + steps * (step.prompts * prompt + completionsOf(step) * rollout);
}

/** `toRun` are the stages that are not cached. `least` leaves out what depends on how training goes. */
function needsOf(plans: readonly StagePlan[], toRun: readonly StagePlan[]) {
  const earlier = toRun.slice(0, -1);
  // The earlier stages' checkpoints stay until the last of them has finished.
  const folders = earlier.map((plan) => folderBytes(plan, plans, false));
  const peaks = folders.map(({ peak }, at) => peak + sum(folders.slice(0, at).map(({ kept }) => kept)));
  const [least, most] = [false, true].map((keepsBest) => folderBytes(plans.at(-1)!, plans, keepsBest));
  return {
    least: Math.max(least!.peak, ...peaks),
    checkpoints: { peak: Math.max(most!.peak, ...peaks), kept: most!.kept },
    cache: sum(earlier.map((plan) => checkpointBytes(plan, plans).policy)),
    database: Math.round(sum(toRun.map((plan) => databaseBytes(plan, plan === plans.at(-1))))),
  };
}

function freeBytes(folder: string): number {
  const { bavail, bsize, blocks } = statfsSync(nearestExisting(folder));
  // Some network file systems tell nothing.
  return blocks === 0 ? Infinity : bavail * bsize;
}

/** Warns where the run may not fit. Where it cannot, `refuses` makes that an error. */
export function estimateDisk(
  plans: readonly StagePlan[],
  toRun: readonly StagePlan[],
  { store, reporter, refuses }: { store: string; reporter: Reporter; refuses: boolean },
): DiskEstimate {
  const { least, ...needs } = needsOf(plans, toRun);
  const uses = [
    { folder: store, least, most: needs.checkpoints.peak + needs.database },
    ...(needs.cache > 0 ? [{ folder: cachePath('stages'), least: needs.cache, most: needs.cache }] : []),
  ];
  for (const own of groupBy(uses, ({ folder }) => statSync(nearestExisting(folder)).dev).values()) {
    const { folder } = own[0]!;
    const [free, sure, most] = [freeBytes(folder), sum(own.map((use) => use.least)), sum(own.map((use) => use.most))];
    if (most <= free) continue;
    const elsewhere = folder === store ? '--store' : 'RLR_CACHE';
    const message =
      `run ${sure > free ? `needs at least ${formatBytes(sure)}` : `may need ${formatBytes(most)}`} of disk, but ` +
      `${folder} has ${formatBytes(free)} free. Make room, choose another disk with ${elsewhere}, or save less: ` +
      'train.keep_checkpoints: 1, train.checkpoint_every: 0, eval.keep_best: false, or lora: {}.';
    if (refuses && sure > free) throw new UserError(`this ${message}`);
    reporter.warn(`This ${message}`);
  }
  return { ...needs, free: freeBytes(store) };
}
