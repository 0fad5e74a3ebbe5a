// recipe.schema.json. An editor sees one layer as it is written, so nothing is required and short forms are allowed.
import { COMMON_KEYS } from '../parts/common.js';
import type { PartDefinition } from '../parts/define.js';
import { builtInParts } from '../parts/catalog.js';
import { isRecord } from '../util/collections.js';
import { canonicalJson } from '../util/hash.js';
import { PATH_KEYWORD } from '../util/schema.js';
import { STEERABLE_TRAIN_KEYS } from './controllers.js';
import type { Tree } from './origins.js';
import { partSchema } from './resolve-part.js';
import { FILE_KEYS, PART_SLOTS, STAGE_SCHEMAS } from './schema.js';
import type { PartSlot } from './schema.js';
import { DURATION_PATTERN } from './short-forms.js';
import { trackSchema } from './track-keys.js';

const MODULE_PATH = { type: 'string', pattern: '\\.[cm]?[jt]s$', description: 'The path of a part of your own.' };
const TEXTS = { type: ['string', 'array', 'null'], items: { type: 'string' } };
const REMOVE = { type: 'boolean', description: 'Takes the entry of this name out of the list.' };
const REPLACE = { type: 'boolean', description: 'Takes the place of the part under it, instead of merging with it.' };

const mapValues = <From, To>(record: Record<string, From>, change: (value: From, key: string) => To) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));

/** The same schema with every key optional, and null (which unsets a key) allowed everywhere. */
function loosened(schema: Tree, key = ''): Tree {
  const { type, properties, items, anyOf, [PATH_KEYWORD]: names, ...loose } = schema;
  delete loose.required;
  delete loose[PATH_KEYWORD];
  if (type) loose.type = [type, 'null'].flat();
  if (key === 'timeout') Object.assign(loose, { type: [type, 'string', 'null'], pattern: DURATION_PATTERN });
  if (key === 'stop' && type === 'array') loose.type = TEXTS.type;
  if (Array.isArray(names)) loose.examples = names;
  if (Array.isArray(loose.enum)) loose.enum = [...(loose.enum as unknown[]), null];
  if (Array.isArray(anyOf)) loose.anyOf = anyOf.map((option: Tree) => loosened(option));
  if (isRecord(items)) loose.items = loosened(items);
  // The parts of a mix, which have a short form.
  if (key === 'mix' && isRecord(loose.additionalProperties))
    loose.additionalProperties = {
      ...loosened(loose.additionalProperties),
      type: ['string', 'object', 'null'],
    };
  if (isRecord(properties)) loose.properties = mapValues(properties as Record<string, Tree>, loosened);
  return loose;
}

/** A loosened schema whose numbers may also be controllers. */
function steerable(schema: Tree): Tree {
  const types = [schema.type].flat();
  if (types.includes('number') || types.includes('integer'))
    return {
      ...schema,
      type: [...types, 'object'],
      if: { type: 'object' },
      then: { $ref: '#/definitions/controller' },
    };
  if (isRecord(schema.patternProperties))
    return { ...schema, patternProperties: mapValues(schema.patternProperties as Record<string, Tree>, steerable) };
  return isRecord(schema.properties)
    ? { ...schema, properties: mapValues(schema.properties as Record<string, Tree>, steerable) }
    : schema;
}

const keysOf = (schema: Tree): Record<string, Tree> => loosened(schema).properties as Record<string, Tree>;
const onlyKeys = (properties: Tree): Tree => ({ properties, additionalProperties: false });

/** Gathers the options of a seam's parts, so that one which several parts take is written once. */
function optionPool(seam: string) {
  const names = new Map<string, string>();
  const definitions: Record<string, Tree> = {};
  const refer = (schema: Tree, key: string): Tree => {
    const text = canonicalJson(schema);
    if (!names.has(text)) names.set(text, key in definitions ? `${key}-${names.size}` : key);
    definitions[names.get(text)!] = schema;
    return { $ref: `#/definitions/${seam}/definitions/${names.get(text)}` };
  };
  return { definitions, refer };
}

/** One part: its type alone, or a map whose keys depend on its type. */
function partEntry({ seam, list }: PartSlot): Tree {
  const definitions: PartDefinition[] = builtInParts(seam);
  const marks = { ...(list && { remove: REMOVE }), replace: REPLACE };
  const settable = (schema: Tree): Tree => (seam === 'controller' ? schema : steerable(schema));
  const common = mapValues(keysOf({ properties: COMMON_KEYS[seam] ?? {} }), settable);
  const pool = optionPool(seam);
  const keys = definitions.map((definition) =>
    mapValues({ ...mapValues(keysOf(partSchema(definition, list)), settable), ...common, ...marks }, pool.refer),
  );
  const type = {
    anyOf: [...definitions.map(({ type, summary }) => ({ const: type, description: summary })), MODULE_PATH],
  };
  // With no type it changes a part of another layer, which may be any of them.
  const anyKey = mapValues(Object.assign({}, ...keys) as Record<string, Tree>, (schema, key) => {
    const agreed = keys.every((own: Tree) => !(key in own) || canonicalJson(own[key]) === canonicalJson(schema));
    return agreed ? schema : {};
  });
  const byType = definitions.map((definition, index) => ({
    if: { required: ['type'], properties: { type: { const: definition.type } } },
    then: onlyKeys(keys[index]!),
  }));
  return {
    definitions: pool.definitions,
    type: ['string', 'object', 'null'],
    if: { type: 'object' },
    then: { properties: { type }, allOf: [...byType, { if: { required: ['type'] }, else: onlyKeys(anyKey) }] },
    else: { if: { type: 'string' }, then: type },
  };
}

/** A layer need not say which kind of stage it changes, so the keys of every kind are allowed. */
function stageKeys(): Record<string, Tree> {
  const kinds = Object.values(STAGE_SCHEMAS).map(keysOf);
  const keys = Object.assign({}, ...kinds.toReversed()) as Record<string, Tree>;
  const within = (key: string): Tree =>
    Object.assign({}, ...kinds.toReversed().map((kind) => kind[key]?.properties)) as Tree;
  const trainKeys = within('train');
  for (const key of STEERABLE_TRAIN_KEYS) trainKeys[key] = steerable(trainKeys[key] as Tree);
  const evalKeys = keys.eval!.properties as Record<string, Tree>;
  const slots = mapValues<PartSlot, Tree>(PART_SLOTS, (slot) => {
    const [entry, { description }] = [{ $ref: `#/definitions/${slot.seam}` }, slot];
    return slot.list
      ? { description, type: TEXTS.type, items: entry, if: { type: 'string' }, then: entry }
      : { description, allOf: [entry] };
  });
  return {
    ...keys,
    ...slots,
    type: { description: keys.type!.description, enum: Object.keys(STAGE_SCHEMAS) },
    model: { ...keys.model, type: ['string', 'object', 'null'] },
    dataset: { ...keys.dataset, type: ['string', 'object', 'null'] },
    updates: steerable(keys.updates!),
    train: { ...keys.train, properties: trainKeys },
    scorer: { ...keys.scorer, properties: within('scorer') },
    replies: { ...keys.replies, properties: within('replies') },
    eval: { ...keys.eval, properties: { ...evalKeys, bench: { ...evalKeys.bench, type: TEXTS.type } } },
    replace: { ...keys.replace, ...TEXTS },
  };
}

export function editorSchema(): Tree {
  const keys = stageKeys();
  const shared = mapValues(keys, (_, key) => ({ $ref: `#/properties/${key}` }));
  const earlierStage = onlyKeys({ ...shared, remove: REMOVE, replace: { anyOf: [REPLACE, shared.replace] } });
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'An rlr recipe or method',
    type: 'object',
    ...onlyKeys({
      $schema: { type: 'string' },
      about: FILE_KEYS.about,
      extends: { ...FILE_KEYS.extends, ...TEXTS },
      with: { ...FILE_KEYS.with, ...TEXTS },
      track: trackSchema,
      stages: { ...FILE_KEYS.stages, type: ['array', 'null'], items: { type: 'object', ...earlierStage } },
      ...keys,
    }),
    definitions: Object.fromEntries(Object.values<PartSlot>(PART_SLOTS).map((slot) => [slot.seam, partEntry(slot)])),
  };
}
