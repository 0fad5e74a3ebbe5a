// Which files of a hub repository make which split of which config, by the rules of Hugging Face's `datasets`.
import { posix } from 'node:path';
import { groupBy, isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { suggest } from '../util/suggest.js';

/** The files of each split. */
export type SplitFiles = Map<string, string[]>;

/** An entry of a card's `configs`. */
export interface Config {
  config_name: string;
  default?: unknown;
  data_dir?: string;
  data_files?: unknown;
}

/** Some of these cannot be read. They count, so that the reader says so, and no shard is passed over. */
const DATA = /\.(parquet|arrow|jsonl?|ndjson|csv|tsv)(\.(gz|zst|zstd|bz2|xz|lz4|zip))?$/;
const NO_DATA = /^(config|dataset_infos?|dataset_dict)\.json$/;
/** Where formats are equally common, the earlier is taken. */
const FORMATS = ['parquet', 'arrow', 'json', 'csv', 'tsv'];
const KEYWORDS = {
  train: 'train|training',
  validation: 'validation|valid|dev|val',
  test: 'test|testing|eval|evaluation',
};
const GAP = '[-._ 0-9]';
const SHARD = /^data\/([^/]+)-\d{5}-of-\d{5}[^/]*\.[^/]*$/;
/** The hub's own conversion to Parquet, which has no card: config/split/0000.parquet. */
const CONVERTED = /^([^/]+)\/(?:partial-)?([^/]+)\/\d{4}\.parquet$/;

const WILDCARDS: Record<string, string> = { '**/': '(?:.*/)?', '**': '.*', '*': '[^/]*', '?': '[^/]' };
const hiddenIn = (path: string): number => path.match(/(?<![^/])(\.|__[^/]*\/)/g)?.length ?? 0;

/** Hidden files and folders match only a pattern that spells them out. */
function matching(files: readonly string[], glob: string): string[] {
  const pattern = posix.normalize(glob);
  const source = pattern.replace(/\*\*\/?|[*?]|\[[^\]]+\]|\W/g, (token) =>
    token.length > 2 && token.startsWith('[') ? token.replace('[!', '[^') : (WILDCARDS[token] ?? `\\${token}`),
  );
  const form = new RegExp(`^${source}$`);
  const isAsked = (name: string): boolean => !NO_DATA.test(name) || name === posix.basename(pattern);
  return files.filter(
    (file) => form.test(file) && hiddenIn(file) === hiddenIn(pattern) && isAsked(posix.basename(file)),
  );
}

/** By the first rule that any file fits: numbered shards, a folder's name, a file's name, or else all are `train`. */
function splitsByName(all: readonly string[]): SplitFiles {
  const files = matching(all, '**');
  const shards = files.filter((file) => SHARD.test(file));
  if (shards.length > 0) return groupBy(shards, (file) => SHARD.exec(file)![1]!);
  for (const after of [`(${GAP}[^/]*)?/`, `${GAP}[^/]*$`]) {
    const splits = Object.entries(KEYWORDS).flatMap(([split, words]): [string, string[]][] => {
      const form = new RegExp(`(^|/|${GAP})(${words})${after}`);
      const own = files.filter((file) => form.test(file));
      return own.length > 0 ? [[split, own]] : [];
    });
    if (splits.length > 0) return new Map(splits);
  }
  return new Map([['train', files]]);
}

function splitsByCard(files: readonly string[], given: unknown): SplitFiles {
  const items = [given].flat();
  const entries = items.every(isRecord) ? items : [{ split: 'train', path: items }];
  return new Map(
    entries.map(({ split, path }) => [
      String(split),
      [...new Set([path].flat().flatMap((glob) => matching(files, String(glob))))],
    ]),
  );
}

/** A repository may hold the same rows in several formats. */
function inOneFormat(files: readonly string[]): string[] {
  const formatOf = (file: string): string => DATA.exec(file)![1]!.replace(/jsonl|ndjson/, 'json');
  const groups = groupBy(
    files.filter((file) => DATA.test(file)),
    formatOf,
  );
  return FORMATS.map((format) => groups.get(format) ?? []).sort((a, b) => b.length - a.length)[0]!;
}

/** `card` is the YAML at the top of the repository's README.md. */
export function configsOf(files: readonly string[], card: unknown): Config[] {
  const listed = isRecord(card) && Array.isArray(card.configs) ? card.configs.filter(isRecord) : [];
  if (listed.length > 0) return listed.map((config) => ({ ...config, config_name: String(config.config_name) }));
  const data = files.filter((file) => DATA.test(file));
  if (data.length === 0 || !data.every((file) => CONVERTED.test(file))) return [{ config_name: 'default' }];
  return [...groupBy(data, (file) => CONVERTED.exec(file)![1]!)].map(([name, own]) => ({
    config_name: name,
    data_files: [...groupBy(own, (file) => CONVERTED.exec(file)![2]!)].map(([split, path]) => ({ split, path })),
  }));
}

/** `address` is for the message. */
export function chooseConfig(configs: readonly Config[], name: string | undefined, address: string): Config {
  const names = configs.map(({ config_name }) => config_name);
  const fitting = configs.filter(({ config_name: own, default: isDefault }) =>
    name === undefined ? configs.length === 1 || own === 'default' || isDefault : own === name,
  );
  if (fitting.length === 1) return fitting[0]!;
  if (name !== undefined) throw new UserError(`this dataset has no config "${name}".${suggest(name, names)}`);
  throw new UserError(
    `this dataset has several configs. Name one, as in ${address}:${names[0]}. It has: ${names.join(', ')}.`,
  );
}

export function splitsOf(all: readonly string[], { data_dir: folder = '', data_files: given }: Config): SplitFiles {
  const prefix = posix.join(String(folder), '.', '/').replace(/^\.?\//, '');
  const files = all.flatMap((file) => (file.startsWith(prefix) ? file.slice(prefix.length) : [])).sort();
  const splits = [...(given ? splitsByCard(files, given) : splitsByName(files))];
  const data = splits.map(([split, own]) => [split, inOneFormat(own).map((file) => prefix + file)] as const);
  return new Map(data.filter(([, own]) => own.length > 0));
}
