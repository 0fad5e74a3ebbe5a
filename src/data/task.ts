// Turns a recipe's `dataset` into a task.
import { createHash } from 'node:crypto';
import { UserError } from '../util/errors.js';
import { firstEqual, mapped, spacedItems, visit } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import type { Supervision } from '../util/reporter.js';
import { suggest } from '../util/suggest.js';
import { benchBehind, isPublicBench, isPublicDataset } from './catalog.js';
import type { PublicDatasetName } from './catalog.js';
import { entriesAt, indicesOf } from './entries.js';
import type { Entries } from './entries.js';
import { findGenerated } from './generated.js';
import type { GeneratedTask } from './generated.js';
import { wholeText } from './identity.js';
import { mixTasks } from './mix.js';
import type { OwnData } from './own-data.js';
import { DATASET_NAMES, GYM_TASK, HUB_DATASET, levelsOf, SEEDS, soleSource } from './spec.js';
import type { CheckerName } from './checker-names.js';
import type { DatasetSpec, SourceSpec } from './spec.js';
import { bySplit, splitByHash, SPLITS } from './split.js';
import type { Splits } from './split.js';
import { isMostly } from './stray.js';
import type { HeldOutSplit, MixPart, Problem, Rejection, Split, Task } from './types.js';

/** A few completions to each prompt are usual in demonstrations. */
const SUSPICIOUS_REPEATS = 10;
const PROMPTS_READ = 25;
const NONE: Entries = { entries: [], hashes: new Float64Array() };

interface Loaded extends Splits<Entries> {
  rows: number;
  rejected: Rejection[];
  checker: CheckerName;
  unusedColumns?: string[];
}

function chosenSplit({ source, split = 'train' }: SourceSpec): Split {
  const known = SPLITS.find((name) => name === split);
  if (!known) throw new UserError(`${source} has no split "${split}".${suggest(split, SPLITS)}`);
  return known;
}

function refuseKeys(spec: SourceSpec, keys: (keyof SourceSpec)[], reason: string): void {
  const key = keys.find((name) => spec[name] !== undefined);
  if (key) throw new UserError(`dataset.${key} cannot be set for ${spec.source}: ${reason}.`);
}

function warnOfTrainingOnBench(bench: string, { reporter }: Supervision): void {
  reporter.warn(`Training on the problems of the bench ${bench}: its score will not be a held-out one.`);
}

function generatedTask(generator: GeneratedTask, spec: SourceSpec, supervision: Supervision): Task {
  const fixed = ['fields', 'template', 'system', 'checker', 'validation', 'test', 'deduplicate', 'sandbox'] as const;
  refuseKeys(
    spec,
    [...fixed, 'tolerance', 'map'],
    'its problems are generated, and only split, limit and difficulty apply',
  );
  const task = generator.task(levelsOf(spec));
  const split = chosenSplit(spec);
  if (split === 'train' && spec.limit === undefined) return task;
  if (split !== 'train') warnOfTrainingOnBench(task.bench!(split).name, supervision);
  const problems = task[split];
  const length = Math.min(problems.length, spec.limit ?? Infinity);
  return {
    ...task,
    [split]: [],
    train: { length, at: (index) => (index < length ? problems.at(index) : undefined) },
    rows: problems.length,
    fingerprint: `${task.fingerprint}-${split}-${length}`,
  };
}

async function loadPublic(name: PublicDatasetName, spec: SourceSpec, supervision: Supervision): Promise<Loaded> {
  refuseKeys(spec, ['validation', 'test'], 'its held-out problems are fixed, so that scores can be compared');
  const split = chosenSplit(spec);
  if (split !== 'train') warnOfTrainingOnBench(`${name}:${split}`, supervision);
  const { openPublicDataset } = await import('./public.js');
  const { load, rows } = await openPublicDataset(name, spec, supervision);
  const { rejected, checker, ...train } = await load(split);
  const heldOut = async (side: HeldOutSplit) => (side === split ? NONE : await load(side));
  return {
    train,
    validation: await heldOut('validation'),
    test: await heldOut('test'),
    rows: split === 'train' ? rows : train.entries.length + rejected.length,
    rejected,
    checker,
  };
}

function heldOutCount(spec: SourceSpec, side: HeldOutSplit, usable: number): number {
  const size = spec[side];
  if (typeof size !== 'number' || size === 0) return 0;
  if (size < 1) return Math.max(1, Math.round(size * usable));
  if (Number.isInteger(size)) return size;
  throw new UserError(`dataset.${side} is ${size}, but must be a fraction below 1, a whole number or a file.`);
}

/** All of one file or bench, less what the recipe holds out. */
async function loadWhole(asked: SourceSpec, supervision: Supervision, asBench: boolean): Promise<Loaded> {
  const { loadHeldOutFile, loadOwnData, refuseUnknownName } = await import('./own-data.js');
  const { source } = asked;
  let set: OwnData;
  if (isPublicBench(source)) {
    refuseKeys(asked, asked.split === 'test' ? [] : ['split'], 'it has only test problems');
    warnOfTrainingOnBench(source, supervision);
    set = await (await import('./public.js')).loadPublicBench(source, asked, supervision);
  } else {
    if (source !== SEEDS && !GYM_TASK.test(source)) refuseUnknownName(source, 'dataset', DATASET_NAMES);
    set = await (asBench ? loadHeldOutFile(source, 'test', asked, supervision) : loadOwnData(asked, supervision));
    if (set.marked?.train.length === 0) {
      const advice = 'To train on some all the same, name their split in dataset.split.';
      throw new UserError(`the column "split" marks every row as held out. ${advice}`, { file: source });
    }
  }
  const { entries, rejected, checker, marked, spec = asked } = set;
  const free = marked ? entriesAt(set, marked.train) : set;
  const indices = splitByHash(free.hashes, {
    validation: heldOutCount(spec, 'validation', free.entries.length),
    test: heldOutCount(spec, 'test', free.entries.length),
  });
  const splits = bySplit((split) => entriesAt(free, indices[split]));
  for (const side of ['validation', 'test'] as const) {
    const file = spec[side];
    if (marked && file === undefined) splits[side] = entriesAt(set, marked[side]);
    if (typeof file !== 'string') continue;
    const usualTemplate = benchBehind(source)?.template;
    splits[side] = await loadHeldOutFile(
      file,
      side,
      { ...spec, usualTemplate, checker },
      supervision,
      file !== asked[side],
    );
  }
  return { ...splits, rows: entries.length + rejected.length, rejected, checker, unusedColumns: set.unusedColumns };
}

/** A problem in two splits stays in the one that is held out further. */
function separate({ train, validation, test, rejected }: Loaded, spec: SourceSpec) {
  const [inValidation, inTest] = [new Set(validation.hashes), new Set(test.hashes)];
  const firsts = spec.deduplicate ? firstEqual(train.hashes) : undefined;
  const reasonAgainst = (hash: number, at: number): string | undefined => {
    if (inTest.has(hash)) return 'the prompt is also in the test split';
    if (inValidation.has(hash)) return 'the prompt is also in the validation split';
    if (!firsts || firsts[at] === at) return undefined;
    return `the prompt repeats that of row ${train.entries.at(firsts[at]!)!.problem.id}`;
  };
  const dropped = [...rejected];
  const kept = indicesOf(train).filter((at) => {
    const reason = reasonAgainst(train.hashes[at]!, at);
    if (!reason) return true;
    const { problem, line } = train.entries.at(at)!;
    dropped.push({ id: problem.id, line, reason });
    return false;
  });
  dropped.sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  const untested = indicesOf(validation).filter((at) => !inTest.has(validation.hashes[at]!));
  return {
    train: entriesAt(train, kept.subarray(0, spec.limit)),
    validation: entriesAt(validation, untested),
    test,
    rejected: dropped,
  };
}

function warnOfRepeats({ hashes }: Entries, source: string, { reporter }: Supervision): void {
  const unique = firstEqual(hashes).reduce((count, first, at) => count + Number(first === at), 0);
  if (hashes.length < SUSPICIOUS_REPEATS * unique) return;
  reporter.warn(
    `The ${hashes.length} training rows of ${source} hold only ${unique} different prompts. ` +
      'Set dataset.deduplicate to train on each once an epoch.',
  );
}

async function fingerprintOf(checker: CheckerName, splits: List<Problem>[], signal?: AbortSignal): Promise<string> {
  const hash = createHash('sha256').update(checker);
  for (const problems of splits) {
    hash.update('\n');
    // `teachesPrompt` follows from the rest, and stored runs have fingerprints without it.
    await visit(problems, signal, (problem) => hash.update(JSON.stringify({ ...problem, teachesPrompt: undefined })));
  }
  return hash.digest('hex');
}

/** `asBench` takes a file's rows as a bench does. They are then the task's `train`. */
export async function loadSource(spec: SourceSpec, supervision: Supervision, asBench = false): Promise<Task> {
  const { source, judging } = spec;
  if (judging) {
    const pairs = await loadSource({ ...spec, judging: undefined }, supervision, asBench);
    return (await import('./judging.js')).asJudging(pairs, judging, supervision.signal);
  }
  const generator = await findGenerated(source);
  if (!generator?.graded) refuseKeys(spec, ['difficulty'], 'it has no levels');
  if (!HUB_DATASET.test(source)) refuseKeys(spec, ['revision'], 'it is no whole dataset of the hub');
  if (!GYM_TASK.test(source)) refuseKeys(spec, ['options'], 'it is no task of Reasoning Gym');
  if (generator) return generatedTask(generator, spec, supervision);

  const loaded = await (isPublicDataset(source)
    ? loadPublic(source, spec, supervision)
    : loadWhole(spec, supervision, asBench));
  const { rows, checker, unusedColumns } = loaded;
  const { rejected, ...splits } = separate(loaded, spec);
  const { train, validation, test } = bySplit((split) => mapped(splits[split].entries, ({ problem }) => problem));
  if (train.length === 0) {
    throw new UserError('every problem is held out, and none is left to train on.', { file: source });
  }
  if (checker === 'tests') await (await import('./tests.js')).requireRunnable(train.at(0)!);
  warnOfRepeats(splits.train, source, supervision);
  const asksForBox = isMostly(spacedItems(train, PROMPTS_READ), ({ prompt }) => wholeText(prompt).includes('\\boxed'));
  return {
    name: source,
    fingerprint: await fingerprintOf(checker, [train, validation, test], supervision.signal),
    train,
    validation,
    test,
    rows,
    rejected,
    unusedColumns: GYM_TASK.test(source) ? [] : unusedColumns,
    python: spec.python,
    check: (await import('./checkers.js')).CHECKERS[checker],
    checker,
    answerCue: asksForBox ? 'The answer is \\boxed{' : 'The answer is',
    stepSeparator: '\n',
    hintTemplate: '{prompt}\nA solution begins:\n{hint}',
  };
}

/** It writes the commits of hub datasets into `dataset`. */
export async function loadTask(dataset: DatasetSpec, supervision: Supervision): Promise<Task> {
  for (const spec of dataset.mix ? Object.values(dataset.mix) : [dataset]) {
    if ([spec.source, spec.validation, spec.test].some((one) => HUB_DATASET.test(String(one))))
      await (await import('./hub-dataset.js')).pinRevisions(spec, supervision);
  }
  if (!dataset.mix) return loadSource(soleSource(dataset)!, supervision);
  const parts: MixPart[] = [];
  for (const [name, spec] of Object.entries(dataset.mix)) {
    try {
      parts.push({ name, weight: spec.weight, task: await loadSource(spec, supervision) });
    } catch (error) {
      throw error instanceof UserError ? new UserError(`in the part ${name}, ${error.problem}`, error.place) : error;
    }
  }
  return mixTasks(parts);
}
