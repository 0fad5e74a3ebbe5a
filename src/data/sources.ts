// Where rows come from: a file, a folder, a dataset on the hub, or a program.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { range } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { visit } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import type { Supervision } from '../util/reporter.js';
import { suggest } from '../util/suggest.js';
import { Spool } from './read/spool.js';
import { DATA_FILE, openRows } from './rows.js';
import { GYM_TASK, HUB_DATASET, SEEDS } from './spec.js';
import type { Reading, SourceSpec } from './spec.js';
import type { HeldOutSplit, Row } from './types.js';

const SEED_ROWS = 10_000;

export interface Source {
  rows: List<Row>;
  /** With what the source has for the keys that the recipe leaves out. */
  spec: SourceSpec;
  /** The rows are those of `spec.split` already, so no column has a say. */
  isSplit?: boolean;
}

async function readShards(source: string, files: string[], reading: Reading, supervision: Supervision) {
  if (files.length === 1) return openRows(files[0]!, supervision, reading);
  const names = files
    .slice(0, 5)
    .map((file) => (file.startsWith(source) ? file.slice(source.length + 1) : basename(file)));
  supervision.reporter.info(`Reading ${files.length} files in ${source}: ${names.join(', ')}`);
  const spool = new Spool(source);
  // A line number would not say which file it is in.
  for (const file of files)
    await visit(await openRows(file, supervision, reading), supervision.signal, ({ values }) => spool.add({ values }));
  return spool.finish();
}

/** Files such as train.jsonl, data/train-00000-of-00002.parquet or train/part-0.csv. */
async function openFolder(spec: SourceSpec, supervision: Supervision): Promise<Source> {
  const { source, split = 'train' } = spec;
  const files = readdirSync(source, { recursive: true, encoding: 'utf8' })
    .filter((name) => DATA_FILE.test(name) && !/(^|[/\\])\./.test(name))
    .sort();
  const shards = files.filter((name) =>
    `/${name.replace(/[\\_.-]/g, '/')}`.includes(`/${split.replace(/[_.-]/g, '/')}/`),
  );
  if (shards.length === 0) {
    const found = files.length > 0 ? `It holds ${files.slice(0, 10).join(', ')}.` : 'It holds no data files.';
    throw new UserError(`this folder has no file for the split "${split}". ${found}`, { file: source });
  }
  const paths = shards.map((name) => join(source, name));
  return { rows: await readShards(source, paths, spec, supervision), spec, isSplit: true };
}

async function openHub(spec: SourceSpec, supervision: Supervision): Promise<Source> {
  const { openHubDataset, splitFor } = await import('./hub-dataset.js');
  const { source } = spec;
  const dataset = await openHubDataset(source, supervision, spec.revision);
  const [names, named] = [[...dataset.splits.keys()], spec.split ?? dataset.split];
  const split = named ?? splitFor(dataset, 'train');
  if (split === undefined || !names.includes(split)) {
    const fault =
      named === undefined ? 'set dataset.split to the split to train on' : `this dataset has no split "${named}"`;
    throw new UserError(`${fault}.${suggest(named ?? '', names)}`, { file: source });
  }
  const filled = { ...spec };
  for (const side of ['validation', 'test'] as const) {
    const held = splitFor(dataset, side, split);
    if (held !== undefined) filled[side] ??= `${dataset.pinned}:${held}`;
  }
  const rows = await readShards(source, dataset.splits.get(split)!, spec, supervision);
  // The hub calls a lone file "train", though a column of it may hold rows out.
  return { rows, spec: { ...filled, split: undefined }, isSplit: split !== 'train' };
}

export async function openSource(spec: SourceSpec, supervision: Supervision): Promise<Source> {
  const { source } = spec;
  if (source === SEEDS) {
    const rows = range(SEED_ROWS).map((seed) => ({ values: { seed } }));
    return { rows, spec: spec.map ? spec : { ...spec, fields: { prompt: false, ...spec.fields } } };
  }
  if (GYM_TASK.test(source)) return (await import('./reasoning-gym.js')).openGymTask(spec, supervision);
  if (HUB_DATASET.test(source)) return openHub(spec, supervision);
  if (existsSync(source) && statSync(source).isDirectory()) return openFolder(spec, supervision);
  return { rows: await openRows(source, supervision, spec), spec };
}

/** The rows of a file, or of a hub dataset's split, to evaluate on. */
export async function openHeldOutRows(source: string, side: HeldOutSplit, reading: Reading, supervision: Supervision) {
  if (!HUB_DATASET.test(source)) return openRows(source, supervision, reading);
  const { heldOutSplit, openHubDataset } = await import('./hub-dataset.js');
  const dataset = await openHubDataset(source, supervision);
  return readShards(source, dataset.splits.get(heldOutSplit(dataset, side, source))!, reading, supervision);
}
