// Opens a model: on the hub, in a folder, or new from a shape; whole, or as an adapter on another.
// Its weights are fetched only when they are needed.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { isRecord } from '../util/collections.js';
import { atPlace, UserError } from '../util/errors.js';
import { hashFile, hashValue } from '../util/hash.js';
import { editJson } from '../util/json.js';
import { readText } from '../util/read-text.js';
import type { Supervision } from '../util/reporter.js';
import { blueprintOf } from '../families/catalog.js';
import type { TensorReader } from '../nn/parameters.js';
import { BYTE_TOKENIZER_FILES, byteTokenizer } from '../model/byte-tokenizer.js';
import { parseConfig } from '../families/catalog.js';
import type { TransformerConfig } from '../families/config.js';
import { foldersLike, sampleOf } from './base-folders.js';
import { MODEL_WEIGHTS, VALUE_WEIGHTS } from './files.js';
import { baseIdentityIn, checked, differingSetting, hashing, hashWeights, heldSha256 } from './identity.js';
import { recordedInCard, recordedInState, requireRecorded, roundingIn, wrongBase } from './identity.js';
import type { OpenWeights } from './identity.js';
import { loraBlueprintOf, mergeAdapter } from '../nn/lora.js';
import type { LoraSettings } from '../nn/adapter.js';
import { textConfigOf } from './multimodal.js';
import { newModel } from './new-model.js';
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS, baseNamedIn, parseAdapterConfig, requireUnchangedCopies } from './peft.js';
import { findBase, findPlace, folderPlace, INDEX, lacking, OPTIONAL_FILES } from './place.js';
import { parseJson, readFiles, REQUIRED_FILES, weightFiles } from './place.js';
import type { Locate, Origin, Place } from './place.js';
import { asAdapted } from './quantized.js';
import { openSafetensors, tensorsOf } from './safetensors.js';
import { parseCard, readClassifier, SCORER_FILE, withPadding } from './scorer.js';
import type { OpenHead } from './scorer.js';
import { openTied, untieDifferingHead } from './tied-head.js';
import type { Scorer, ScorerCard } from '../model/scorer.js';
import type { ChatSetting, ModelSpec } from '../model/spec.js';
import type { Tokenizer } from '../model/types.js';

export interface ModelSource {
  config: TransformerConfig;
  tokenizer: Tokenizer;
  /** The text of everything but the weights, by file name. Checkpoints carry these along. */
  files: Record<string, string>;
  /** A new model has none. */
  origin?: Origin;
  /** It is the text model of a multimodal checkpoint. `files` and `config` are those of the text model alone. */
  multimodal?: boolean;
  adapter?: { settings: LoraSettings; base: ModelSource; read: TensorReader };
  /** Of a reward model or a PRM. */
  scoring?: { scorer: Scorer; openHead: OpenHead };
  /** Changes whenever the model does. */
  fingerprint(signal?: AbortSignal): Promise<string>;
  /** With its adapter merged in. A hub model's `config.tiedHead` is certain only once this has been called. */
  openWeights: OpenWeights;
  /** Of a hub model: throws if its weights are neither in the cache nor on offer, and downloads none. */
  askForWeights?(): Promise<unknown>;
}

const PROCESSOR_TEMPLATE = 'chat_template.json';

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
    fingerprint: async (signal) => hashValue([await source.fingerprint(signal), card, await hashFile(head)]),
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

/** All but config.json and the weights. */
async function readTokenizer(
  place: Place,
  { config, multimodal }: Pick<ModelSource, 'config' | 'multimodal'>,
  chat: ChatSetting,
  configText: string,
) {
  const own = await readFiles(place, [...REQUIRED_FILES.slice(1), ...OPTIONAL_FILES]);
  const files: ModelSource['files'] = { 'config.json': configText, ...own.files };
  if (multimodal && !files['chat_template.jinja'] && !own.json['tokenizer_config.json']?.chat_template) {
    const template = (await readFiles(place, [PROCESSOR_TEMPLATE])).json[PROCESSOR_TEMPLATE]?.chat_template;
    if (typeof template === 'string') files['chat_template.jinja'] = template;
  }
  const json = { 'config.json': parseJson(configText, 'config.json'), ...own.json };
  const tokenizer = await tokenizerIn(place.label, files, chat, json);
  if (tokenizer.size > config.vocabulary) {
    throw new UserError(
      `the tokenizer of "${place.label}" has ${tokenizer.size} ids, but its vocab_size is ${config.vocabulary}.`,
    );
  }
  return { files, tokenizer };
}

async function readModel(place: Place, chat: ChatSetting): Promise<ModelSource> {
  const { label, origin } = place;
  const commit = origin.revision;
  const read = await readFiles(place, ['config.json']);
  const [text, inner] = [read.files['config.json']!, textConfigOf(read.json['config.json']!)];
  const json = inner ?? read.json['config.json']!;
  const file = commit ? `${label}/config.json` : join(label, 'config.json');
  const classifier = readClassifier(json, file);
  const config = parseConfig(classifier?.trunk ?? json, text, file);
  const configText = classifier
    ? JSON.stringify(classifier.trunk, null, 2)
    : inner
      ? editJson(text, textConfigOf)
      : text;
  const { files, tokenizer } = await readTokenizer(place, { config, multimodal: !!inner }, chat, configText);

  let found: string[] | undefined;
  const findWeights = async (): Promise<string[]> => {
    if (!found) untieDifferingHead(config, (found = await weightFiles(place)));
    return found;
  };
  // A folder's weights are at hand, so its head is settled before memory is planned.
  const isAtHand = !commit && [MODEL_WEIGHTS, INDEX].some((name) => existsSync(join(label, name)));
  if (config.tiedHead && isAtHand) await findWeights();
  const open: OpenWeights = async (onHash) => hashing(config, openTied(config, await findWeights()), onHash);
  const record = commit ? undefined : recordedInState(origin.name);
  const openWeights = record ? checked(open, (hash) => requireRecorded(record, hash, [])) : open;
  const card = classifier && ((await readCard(place)) ?? classifier.card);
  return {
    ...(card && {
      scoring: {
        scorer: withPadding(card, json),
        openHead: async () => classifier.head(await openWeights()),
      },
    }),
    config,
    tokenizer,
    files,
    origin,
    multimodal: !!inner,
    fingerprint: async (signal) =>
      commit ?? hashValue([files, await Promise.all((await weightFiles(place)).map((one) => hashFile(one, signal)))]),
    openWeights,
    ...(commit && { askForWeights: () => weightFiles(place, true) }),
  };
}

/** Of the folders where a base may be, the one that `open` accepts. Failing that, the error is about `former`. */
async function chooseBase(
  folders: readonly string[],
  former: string,
  open: (place: Place) => Promise<ModelSource>,
  signal?: AbortSignal,
): Promise<ModelSource> {
  // Copies of one model need no choosing: the nearest is checked as it loads.
  const areCopies = folders.length === 1 || new Set(folders.map(sampleOf)).size === 1;
  for (const folder of areCopies ? [] : folders) {
    try {
      const base = await open(folderPlace(folder));
      await hashWeights(base, signal);
      return base;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }
  return open(folderPlace(!areCopies && existsSync(former) ? former : folders[0]!));
}

/** Once an adapter of either is merged in, the embedding and the head are no longer one matrix. */
export function mergedConfig(config: TransformerConfig, settings: LoraSettings): TransformerConfig {
  const { embedding, head } = loraBlueprintOf(blueprintOf(config), settings);
  return (embedding ?? head) ? { ...config, tiedHead: false } : config;
}

async function readAdapter(
  place: Place,
  configFile: string,
  chat: ChatSetting,
  supervision: Supervision,
): Promise<ModelSource> {
  const json = parseJson(readText(configFile), configFile);
  const named = baseNamedIn(json, configFile);
  const weights = await place.locate(ADAPTER_WEIGHTS);
  if (!weights) throw new UserError(`the adapter "${place.label}" has no ${ADAPTER_WEIGHTS}.`);
  const names = tensorsOf(weights).map(({ name }) => name);
  const rounding = roundingIn(weights);
  const settingsOn = (base: ModelSource): LoraSettings => ({
    ...parseAdapterConfig(json, names, base, configFile),
    ...rounding,
  });
  const folder = place.origin.revision === undefined ? place.origin.name : undefined;
  const identity = baseIdentityIn(weights);
  const record = folder === undefined ? undefined : (recordedInState(folder) ?? recordedInCard(folder));

  let basePlace: Place;
  const openBase = async (candidate: Place): Promise<ModelSource> => {
    const model = await readModel((basePlace = candidate), chat);
    const base: ModelSource = {
      ...model,
      async openWeights(onHash) {
        const read = await model.openWeights(onHash);
        requireUnchangedCopies(weights, model.config, await weightFiles(candidate));
        return read;
      },
    };
    const setting = identity && differingSetting(identity, base.config);
    if (setting) throw wrongBase(weights, candidate.label, `its config differs in ${setting}`);
    if (!identity && !record) return base;
    const openWeights = checked(base.openWeights, (hash) => {
      const sha256 = heldSha256(hash.digest('hex'), rounding);
      if (identity && identity.sha256 !== sha256) throw wrongBase(weights, candidate.label, 'its weights differ');
      const start = createHash('sha256').update(`${sha256}${Math.fround(settingsOn(base).scale)}`);
      if (record) requireRecorded(record, start, [weights], candidate.label);
    });
    return { ...base, openWeights };
  };
  // Only a base that can be recognised is looked for in other places.
  const mayHaveMoved = folder !== undefined && isAbsolute(named.name) && (identity ?? record);
  const folders = mayHaveMoved ? foldersLike(named.name, folder, place.near) : [];
  const base =
    folders.length > 0
      ? await chooseBase(folders, named.name, openBase, supervision.signal)
      : await openBase(await atPlace({ file: configFile }, () => findBase(place, named, supervision)));
  const [settings, read] = [settingsOn(base), openSafetensors([weights])];

  // An adapter that brings a tokenizer was trained with that one's chat template.
  const ownFirst: Locate = async (name) =>
    name.includes('token') || name.includes('template')
      ? place.locate(name)
      : ((await place.locate(name)) ?? basePlace.locate(name));
  const { files, tokenizer } = (await place.locate('tokenizer.json'))
    ? await readTokenizer({ ...place, locate: ownFirst }, base, chat, base.files['config.json']!)
    : base;
  const lora = loraBlueprintOf(blueprintOf(base.config), settings);
  const config = mergedConfig(base.config, settings);
  return {
    config,
    tokenizer,
    files,
    origin: place.origin,
    adapter: { settings, base, read },
    fingerprint: async (signal) =>
      hashValue([await base.fingerprint(signal), files, settings, await hashFile(weights)]),
    async openWeights(onHash) {
      return hashing(config, mergeAdapter(lora, await asAdapted(base, settings).openWeights(), read), onHash);
    },
  };
}

/** As in PEFT, an adapter goes on the base that it names, whatever config.json or whole model lies beside it. */
async function adapterConfigOf({ locate }: Place): Promise<string | undefined> {
  const config = await locate(ADAPTER_CONFIG);
  if (!config || (await locate(ADAPTER_WEIGHTS)) || !(await locate('config.json'))) return config;
  // With no adapter's weights in any format, it was left behind by a merge.
  return (await locate('adapter_model.bin')) && config;
}

async function openPlace(place: Place, chat: ChatSetting, supervision: Supervision): Promise<ModelSource> {
  const adapterConfig = await adapterConfigOf(place);
  const reading = adapterConfig ? readAdapter(place, adapterConfig, chat, supervision) : readModel(place, chat);
  return withSavedHead(await reading, place);
}

/** `near` is a folder of the project, for a cached stage that is an adapter on one of the project's models. */
export async function openFolder(
  folder: string,
  chat: ChatSetting,
  supervision: Supervision,
  near?: string,
): Promise<ModelSource> {
  return openPlace({ ...folderPlace(folder), near }, chat, supervision);
}

/** `seed` decides a new model's weights. */
export async function openModelSource(spec: ModelSpec, seed: number, supervision: Supervision): Promise<ModelSource> {
  const { source, shape, chat, revision } = spec;
  if (shape && source === undefined) return newModel(shape, seed);
  if (shape || source === undefined) throw new UserError('a model needs either a source or a shape, and not both.');
  return openPlace(await findPlace({ name: source, revision }, supervision), chat, supervision);
}
