// hf://datasets/owner/name[@revision][:config][:split], a whole dataset on the hub.
import { basename } from 'node:path';
import { atPlace, UserError } from '../util/errors.js';
import { COMMIT } from '../util/hub.js';
import { parseDocument } from '../util/libraries/yaml.js';
import { readText } from '../util/read-text.js';
import type { Supervision } from '../util/reporter.js';
import { suggest } from '../util/suggest.js';
import { fetchHubFile } from './hub-file.js';
import { chooseConfig, configsOf, splitsOf } from './hub-layout.js';
import { listDataset } from './hub-listing.js';
import { HUB_DATASET } from './spec.js';
import type { SourceSpec } from './spec.js';
import { sideOf } from './split-column.js';
import type { HeldOutSplit, Split } from './types.js';

export interface HubDataset {
  /** With its commit and its config. A split's name may follow, after a colon. */
  pinned: string;
  /** The one that the address names. */
  split?: string;
  /** The addresses of each split's files. */
  splits: Map<string, string[]>;
}

function partsOf(address: string) {
  const [, id = '', revision = 'main', names = ''] = HUB_DATASET.exec(address)!;
  return { id, revision: revision.replace(/%2F/gi, '/'), names };
}

/** A commit in the address outranks `pin`, and that a branch there. */
function listingOf(address: string, pin: string | undefined, supervision: Supervision) {
  const { id, revision } = partsOf(address);
  return atPlace({ file: address }, () =>
    listDataset(id, COMMIT.test(revision) ? revision : (pin ?? revision), supervision),
  );
}

async function readCard(readme: string, supervision: Supervision): Promise<unknown> {
  const [, yaml = ''] =
    /^\s*---[ \t\r]*\n(.*?)\r?\n---[ \t\r]*(\n|$)/s.exec(readText(await fetchHubFile(readme, supervision))) ?? [];
  const card = parseDocument(yaml, { uniqueKeys: false, merge: true });
  if (card.errors[0]) throw new UserError(`the YAML of its card cannot be read: ${card.errors[0].message}`);
  // Cards repeat a list of features for each of hundreds of configs.
  return card.toJS({ maxAliasCount: 100_000 });
}

export async function openHubDataset(address: string, supervision: Supervision, pin?: string): Promise<HubDataset> {
  const { id, names } = partsOf(address);
  const { commit, files } = await listingOf(address, pin, supervision);
  const root = `hf://datasets/${id}@${commit}`;
  return atPlace({ file: address }, async () => {
    const configs = configsOf(files, files.includes('README.md') && (await readCard(`${root}/README.md`, supervision)));
    const [first, second] = names.split(':').slice(1);
    const namesConfig =
      second !== undefined ||
      configs.some(({ config_name }) => config_name === first) ||
      (configs.length > 1 && !sideOf(first));
    const [name, split] = namesConfig ? [first, second] : [undefined, first];
    const config = chooseConfig(configs, name, address.slice(0, address.length - names.length));
    const splits = splitsOf(files, config);
    const isScripted = files.includes(`${basename(id)}.py`) && !config.data_files;
    if (isScripted || splits.size === 0) {
      const fault = isScripted
        ? 'this dataset is made by a script, which rlr does not run'
        : 'found no JSON, CSV or Parquet files here';
      throw new UserError(`${fault}. Name one file, or try the hub's copy: hf://datasets/${id}@refs/convert/parquet`);
    }
    if (split !== undefined && !splits.has(split))
      throw new UserError(`this dataset has no config or split "${split}".${suggest(split, [...splits.keys()])}`);
    const addresses = [...splits].map(([key, own]) => [key, own.map((file) => `${root}/${file}`)] as const);
    return { pinned: `${root}:${config.config_name}`, split, splits: new Map(addresses) };
  });
}

/** The split that serves as `side`. Beside `train_sft`, that is `test_sft` and not `test_gen`. */
export function splitFor({ splits }: HubDataset, side: Split, trained = 'train'): string | undefined {
  const fitting = [...splits.keys()].filter((name) => sideOf(name) === side && (side === 'train' || name !== trained));
  const exact = [trained.replace('train', side), side].find((name) => fitting.includes(name));
  return exact ?? (fitting.length === 1 ? fitting[0] : undefined);
}

/** The split to evaluate on: the one named, or else that side's, the other held-out one, or the only one. */
export function heldOutSplit(dataset: HubDataset, side: HeldOutSplit, address: string): string {
  const names = [...dataset.splits.keys()];
  const other = side === 'test' ? 'validation' : 'test';
  const isUnclear = names.some((name) => sideOf(name) === side);
  const split = dataset.split ?? splitFor(dataset, side) ?? (isUnclear ? undefined : splitFor(dataset, other));
  if (split ?? names.length === 1) return split ?? names[0]!;
  throw new UserError(`name the split to evaluate on, after a colon. It has: ${names.join(', ')}.`, { file: address });
}

/** Writes the very commits into `spec`, so that a stored recipe reads the same rows for good. */
export async function pinRevisions(spec: Partial<SourceSpec>, supervision: Supervision): Promise<void> {
  const { source = '' } = spec;
  if (HUB_DATASET.test(source)) spec.revision = (await listingOf(source, spec.revision, supervision)).commit;
  for (const side of ['validation', 'test'] as const) {
    const address = spec[side];
    if (typeof address !== 'string' || !HUB_DATASET.test(address)) continue;
    const { id, revision, names } = partsOf(address);
    const isOwn = HUB_DATASET.test(source) && id === partsOf(source).id && revision === partsOf(source).revision;
    const { commit } = await listingOf(address, isOwn ? spec.revision : undefined, supervision);
    spec[side] = `hf://datasets/${id}@${commit}${names}`;
  }
}
