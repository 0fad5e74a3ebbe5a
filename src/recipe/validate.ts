// Checks a value against its schema with ajv, fills in defaults, and words the first mistake for a person.
import type { ErrorObject, SchemaObject, ValidateFunction } from 'ajv';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import type { Place } from '../util/errors.js';
import { Ajv } from '../util/libraries/ajv.js';
import { suggest } from '../util/suggest.js';
import { placeAt } from './origins.js';
import type { Tree } from './origins.js';
import { adviceOn } from './trl/advice.js';

const ajv = new Ajv({
  useDefaults: true,
  allErrors: true,
  verbose: true,
  strict: false,
  strictNumbers: true,
  validateSchema: false,
  meta: false,
  code: { optimize: false },
});

/** By the schema's text: compiling is slow, and ajv knows a schema only by identity. */
const compiled = new Map<string, ValidateFunction>();

const TYPE_NAMES: Record<string, string> = {
  integer: 'a whole number',
  number: 'a number',
  string: 'text',
  boolean: 'true or false',
  object: 'a map',
  array: 'a list',
};
const BOUNDS: Record<string, string> = { '>=': 'at least', '<=': 'at most', '>': 'above', '<': 'below' };

const propertiesOf = (schema: unknown): Record<string, unknown> =>
  isRecord(schema) && isRecord(schema.properties) ? schema.properties : {};

function show(value: unknown): string {
  if (value === null) return 'empty';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a map';
  return typeof value === 'number' ? String(value) : JSON.stringify(value);
}

/** A key that is right, but belongs one level down, such as `lr` outside `train`. */
function homeOf(key: string, schema: unknown): string {
  const homes = Object.entries(propertiesOf(schema)).filter(([, inner]) => Object.hasOwn(propertiesOf(inner), key));
  return homes.map(([name]) => `"${name}"`).join(' or ');
}

function explainUnknownKey(key: string, value: unknown, schema: unknown, subject: string): string {
  const known = Object.keys(propertiesOf(schema));
  const home = homeOf(key, schema);
  const advice = home ? ` It belongs under ${home}.` : (adviceOn(subject, key, value) ?? suggest(key, known));
  return `unknown key "${key}"${subject && ` in ${subject}`}.${advice}`;
}

function explain({ keyword, params, data, parentSchema, message }: ErrorObject, subject: string): string {
  const details = params as Record<string, string>;
  switch (keyword) {
    case 'additionalProperties':
      return explainUnknownKey(
        details.additionalProperty!,
        (data as Tree)[details.additionalProperty!],
        parentSchema,
        subject,
      );
    case 'required':
      return `${subject || 'the recipe'} needs the key "${details.missingProperty}".`;
    case 'type': {
      const wanted = String(details.type)
        .split(',')
        .map((type) => TYPE_NAMES[type] ?? type);
      const [example] = (parentSchema?.examples ?? []) as string[];
      const quoted = typeof data === 'string' && /^(-?[\d.]+(e-?\d+)?|true|false)$/i.test(data);
      const advice = quoted ? ' Write it without quotes.' : '';
      return `${subject} must be ${wanted.join(' or ')}${example ? ` such as ${example}` : ''}, but is ${show(data)}.${advice}`;
    }
    case 'enum':
      return `${subject} cannot be ${show(data)}.${suggest(String(data), (params.allowedValues as unknown[]).map(String))}`;
    case 'minItems':
      return `${subject} cannot be empty.`;
    case 'pattern':
      return `${subject} cannot be ${show(data)}${parentSchema?.examples ? `; write it like ${(parentSchema.examples as string[])[0]}` : ''}.`;
    default:
      return details.comparison
        ? `${subject} must be ${BOUNDS[details.comparison]} ${details.limit}, but is ${show(data)}.`
        : `${subject} ${message}.`;
  }
}

/** `label` is the value's path in the recipe, and `place` is where the value itself was written. */
export function validate(schema: SchemaObject, value: unknown, label: string, place: Place | undefined): void {
  const text = JSON.stringify(schema);
  if (!compiled.has(text)) compiled.set(text, ajv.compile(schema));
  const check = compiled.get(text)!;
  if (check(value)) return;
  // A misspelt key also leaves a required one missing: the misspelling is the better news.
  const error = check.errors!.find(({ keyword }) => keyword === 'additionalProperties') ?? check.errors![0]!;
  const path = error.instancePath.split('/').slice(1);
  const key = error.keyword === 'additionalProperties' ? [error.params.additionalProperty as string] : [];
  const subject = [label, ...path].filter(Boolean).join('.');
  throw new UserError(explain(error, subject), (isRecord(value) && placeAt(value, [...path, ...key])) || place);
}
