// Finds a model: on the hub, in a folder, or new from a shape; whole, or as an adapter on another.
// Its weights are fetched only when they are needed.
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, resolve, sep } from 'node:path';
import { isRecord } from '../util/collections.js';
import { atPlace, messageOf, UserError } from '../util/errors.js';
import { hashFile, hashValue } from '../util/hash.js';
import { cachePath } from '../util/paths.js';
import { readText } from '../util/read-text.js';
import type { Supervision } from '../util/reporter.js';
import { suggestPath } from '../util/suggest.js';
import { blueprintOf } from '../families/catalog.js';
import type { TensorReader } from '../nn/parameters.js';
import { BYTE_TOKENIZER_FILES, byteTokenizer } from '../model/byte-tokenizer.js';
import { parseConfig } from '../families/catalog.js';
import type { TransformerConfig } from '../families/config.js';
import { isHubId, openSnapshot } from './hub.js';
import { loraBlueprintOf, mergeAdapter } from '../nn/lora.js';
import type { LoraSettings } from '../nn/adapter.js';
import { newModel } from './new-model.js';
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS, baseNamedIn, parseAdapterConfig } from './peft.js';
import type { BaseName } from './peft.js';
import { openSafetensors, tensorNamesIn } from './safetensors.js';
import { parseCard, readClassifier, SCORER_FILE, withPadding } from './scorer.js';
import type { Classifier, OpenHead } from './scorer.js';
import type { Scorer, ScorerCard } from '../model/scorer.js';
import type { ChatSetting, ModelSpec } from '../model/spec.js';
import type { Tokenizer } from '../model/types.js';

/** The folder in which an adapter carries its base along. */
export const OWN_BASE = 'base';
export const VALUE_WEIGHTS = 'values.safetensors';

/** A hub id with the commit that a run pins, or an absolute folder. */
export interface Origin extends BaseName {
  /** A folder that rlr may delete, or that the user may as a cache. */
  temporary?: boolean;
}

export interface ModelSource {
  config: TransformerConfig;
  tokenizer: Tokenizer;
  /** The text of everything but the weights, by file name. Checkpoints carry these along. */
  files: Record<string, string>;
  /** A new model has none. */
  origin?: Origin;
  adapter?: { settings: LoraSettings; base: ModelSource; read: TensorReader };
  /** Of a reward model or a PRM. */
  scoring?: { scorer: Scorer; openHead: OpenHead };
  /** Changes whenever the model does. */
  fingerprint(): Promise<string>;
  /** With its adapter merged in. */
  openWeights(): Promise<TensorReader>;
}

type Locate = (name: string) => Promise<string | undefined>;

const REQUIRED_FILES = ['config.json', 'tokenizer.json'];
const OPTIONAL_FILES = ['tokenizer_config.json', 'generation_config.json', 'chat_template.jinja'];

function parseJson(text: string, file: string): Record<string, unknown> {
  try {
    const json: unknown = JSON.parse(text);
    if (!isRecord(json)) throw new Error('it is not an object');
    return json;
  } catch (error) {
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position === undefined ? undefined : text.slice(0, Number(position)).split('\n').length;
    throw new UserError(`not valid JSON: ${messageOf(error).replace(/\s+/g, ' ')}`, { file, line });
  }
}

const lacking = ({ label, whyOffline }: Place, name: string, advice = ''): UserError =>
  new UserError(
    whyOffline?.()
      ? `${name} of "${label}" is not in the cache, and ${whyOffline()}.`
      : `the model "${label}" has no ${name}.${advice}`,
  );

async function weightFiles(place: Place): Promise<string[]> {
  const { locate } = place;
  const single = await locate('model.safetensors');
  if (single) return [single];
  const index = await locate('model.safetensors.index.json');
  if (!index) throw lacking(place, 'model.safetensors', ' rlr reads only safetensors weights.');
  const { weight_map: map } = parseJson(readText(index), index);
  const paths: string[] = [];
  for (const shard of new Set(isRecord(map) ? Object.values(map) : [])) {
    const path = typeof shard === 'string' && /^\w[\w.-]*$/.test(shard) ? await locate(shard) : undefined;
    if (!path) throw new UserError(`names the shard ${JSON.stringify(shard)}, which the model lacks.`, { file: index });
    paths.push(path);
  }
  return paths;
}

async function readCard({ locate }: Place): Promise<ScorerCard | undefined> {
  const path = await locate(SCORER_FILE);
  return path === undefined ? undefined : parseCard(parseJson(readText(path), path), path);
}

/** A scorer that rlr saved is a language model or an adapter, with its heads in a file beside it. */
async function withSavedHead(source: ModelSource, place: Place): Promise<ModelSource> {
  const card = source.scoring || place.origin.revision !== undefined ? undefined : await readCard(place);
  if (!card) return source;
  const head = await place.locate(VALUE_WEIGHTS);
  if (!head) throw lacking(place, VALUE_WEIGHTS);
  const scorer = withPadding(card, JSON.parse(source.files['config.json']!) as Record<string, unknown>);
  return {
    ...source,
    scoring: { scorer, openHead: () => Promise.resolve(openSafetensors([head])) },
    fingerprint: async () => hashValue([await source.fingerprint(), card, await hashFile(head)]),
  };
}

function parseFiles(files: Record<string, string>): Record<string, Record<string, unknown>> {
  const texts = Object.entries(files).filter(([name]) => name.endsWith('.json'));
  return Object.fromEntries(texts.map(([name, text]) => [name, parseJson(text, name)]));
}

/** `files` are a `ModelSource`'s. */
export async function tokenizerIn(
  label: string,
  files: Record<string, string>,
  chat: ChatSetting,
  json = parseFiles(files),
): Promise<Tokenizer> {
  const isPlain = !files['chat_template.jinja'] && !json['tokenizer_config.json']?.chat_template && !isRecord(chat);
  if (isPlain && files['tokenizer.json'] === BYTE_TOKENIZER_FILES['tokenizer.json']) return byteTokenizer;
  return (await import('../model/tokenizer.js')).createTokenizer(label, json, files['chat_template.jinja'], chat);
}

async function readModel(place: Place, chat: ChatSetting): Promise<ModelSource> {
  const { label, locate, origin } = place;
  const commit = origin.revision;
  const files: Record<string, string> = {};
  const json: Record<string, Record<string, unknown>> = {};
  let config: TransformerConfig | undefined;
  let classifier: Classifier | undefined;
  for (const name of [...REQUIRED_FILES, ...OPTIONAL_FILES]) {
    const path = await locate(name);
    if (!path && REQUIRED_FILES.includes(name)) throw lacking(place, name);
    if (!path) continue;
    const text = (files[name] = readText(path));
    if (name.endsWith('.json')) json[name] = parseJson(text, path);
    if (config) continue;
    const file = commit ? `${label}/${name}` : path;
    classifier = readClassifier(json[name]!, file);
    if (classifier) files[name] = JSON.stringify(classifier.trunk, null, 2);
    config = parseConfig(classifier?.trunk ?? json[name]!, text, file);
  }

  const tokenizer = await tokenizerIn(label, files, chat, json);
  if (tokenizer.size > config!.vocabulary) {
    throw new UserError(
      `the tokenizer of "${label}" has ${tokenizer.size} ids, but its vocab_size is ${config!.vocabulary}.`,
    );
  }
  const openWeights = async (): Promise<TensorReader> => openSafetensors(await weightFiles(place));
  const card = classifier && ((await readCard(place)) ?? classifier.card);
  return {
    ...(card && {
      scoring: {
        scorer: withPadding(card, json['config.json']!),
        openHead: async () => classifier!.head(await openWeights()),
      },
    }),
    config: config!,
    tokenizer,
    files,
    origin,
    fingerprint: async () => commit ?? hashValue([files, await Promise.all((await weightFiles(place)).map(hashFile))]),
    openWeights,
  };
}

/** Where a model's files are. */
interface Place {
  label: string;
  locate: Locate;
  origin: Origin;
  whyOffline?: () => string | undefined;
}

function folderPlace(folder: string, temporary = folder.startsWith(cachePath('stages') + sep)): Place {
  if (!existsSync(folder)) throw new UserError(`the model folder ${folder} does not exist.${suggestPath(folder)}`);
  if (!statSync(folder).isDirectory()) throw new UserError(`a model is a folder, but ${basename(folder)} is a file.`);
  const locate: Locate = (name) => Promise.resolve(existsSync(join(folder, name)) ? join(folder, name) : undefined);
  return { label: folder, locate, origin: { name: resolve(folder), temporary } };
}

/** A name that is an absolute path is a folder. */
async function findPlace({ name, revision = 'main' }: BaseName, supervision: Supervision): Promise<Place> {
  if (isAbsolute(name) || !isHubId(name)) return folderPlace(name);
  const snapshot = await openSnapshot(name, revision, supervision);
  const { commit, whyOffline } = snapshot;
  return { label: name, locate: (file) => snapshot.fetch(file), origin: { name, revision: commit }, whyOffline };
}

async function findBase(adapter: Place, named: BaseName, supervision: Supervision): Promise<Place> {
  const { name, revision } = adapter.origin;
  if (revision === undefined) {
    const inside = join(name, named.name);
    if (existsSync(inside)) return folderPlace(inside, named.name === OWN_BASE);
    // PEFT records a folder as it was typed, so `models/qwen` may be one. rlr gives every hub id its commit.
    const isFolder = named.revision === undefined && existsSync(join(named.name, 'config.json'));
    return isFolder ? folderPlace(resolve(named.name)) : findPlace(named, supervision);
  }
  if (named.name !== OWN_BASE) return findPlace(named, supervision);
  // Once fetched, the base of an adapter on the hub is a folder of the cache.
  const within = { ...adapter, locate: (file: string) => adapter.locate(`${OWN_BASE}/${file}`) };
  for (const file of [...REQUIRED_FILES, ...OPTIONAL_FILES]) await within.locate(file);
  return folderPlace(dirname((await weightFiles(within))[0]!), true);
}

async function readAdapter(
  place: Place,
  configFile: string,
  chat: ChatSetting,
  supervision: Supervision,
): Promise<ModelSource> {
  const json = parseJson(readText(configFile), configFile);
  const named = baseNamedIn(json, configFile);
  const basePlace = await atPlace({ file: configFile }, () => findBase(place, named, supervision));
  const base = await readModel(basePlace, chat);
  const weights = await place.locate(ADAPTER_WEIGHTS);
  if (!weights) throw new UserError(`the adapter "${place.label}" has no ${ADAPTER_WEIGHTS}.`);
  const settings = parseAdapterConfig(json, tensorNamesIn(weights), base.config, configFile);
  const read = openSafetensors([weights]);

  // An adapter that brings a tokenizer was trained with that one's chat template.
  const ownFirst: Locate = async (name) =>
    name.includes('token') || name.includes('template')
      ? place.locate(name)
      : ((await place.locate(name)) ?? basePlace.locate(name));
  const { files, tokenizer } = (await place.locate('tokenizer.json'))
    ? await readModel({ ...place, locate: ownFirst }, chat)
    : base;
  return {
    config: base.config,
    tokenizer,
    files,
    origin: place.origin,
    adapter: { settings, base, read },
    fingerprint: async () => hashValue([await base.fingerprint(), files, settings, await hashFile(weights)]),
    openWeights: async () =>
      mergeAdapter(loraBlueprintOf(blueprintOf(base.config), settings), await base.openWeights(), read),
  };
}

async function openPlace(place: Place, chat: ChatSetting, supervision: Supervision): Promise<ModelSource> {
  // A hub model's config.json is cached, so it opens offline with no question about an adapter.
  const mayAdapt = place.origin.revision === undefined || !(await place.locate('config.json'));
  const adapterConfig = mayAdapt ? await place.locate(ADAPTER_CONFIG) : undefined;
  const reading = adapterConfig ? readAdapter(place, adapterConfig, chat, supervision) : readModel(place, chat);
  return withSavedHead(await reading, place);
}

export async function openFolder(folder: string, chat: ChatSetting, supervision: Supervision): Promise<ModelSource> {
  return openPlace(folderPlace(folder), chat, supervision);
}

/** `seed` decides a new model's weights. */
export async function openModelSource(spec: ModelSpec, seed: number, supervision: Supervision): Promise<ModelSource> {
  const { source, shape, chat, revision } = spec;
  if (shape && source === undefined) return newModel(shape, seed);
  if (shape || source === undefined) throw new UserError('a model needs either a source or a shape, and not both.');
  return openPlace(await findPlace({ name: source, revision }, supervision), chat, supervision);
}
