// Finding the JSON in a completion, and compiling the schema that it is held to.
import { Ajv, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import type { Extraction } from '../../../grade/types.js';
import { isRecord } from '../../../util/collections.js';
import { jsonIn } from '../../../util/json.js';

/** Throws for a schema that is not valid. Unknown keywords and `format` are annotations, as the standard has it. */
export function compileSchema(schema: unknown): ValidateFunction {
  if (!isRecord(schema)) throw new Error('it must be a JSON object');
  const { $schema, ...rest } = schema;
  const draft = typeof $schema === 'string' ? $schema : '';
  const Validator = draft.includes('draft-0') ? Ajv : draft.includes('2019-09') ? Ajv2019 : Ajv2020;
  return new Validator({ strict: false, validateFormats: false }).compile({ ...rest, $async: false });
}

/** The stretches of a completion that may be its JSON, likeliest first. */
function candidates(completion: string, extraction: Extraction): string[] {
  const whole = [completion, /^```(?:json)?([^]*)```$/i.exec(completion)?.[1] ?? ''];
  if (extraction === 'strict') return whole;
  const fenced = completion.split('```').filter((_, index) => index % 2 === 1);
  const bracketed = ['{}', '[]']
    .map(([open, close]) => completion.slice(completion.indexOf(open!), completion.lastIndexOf(close!) + 1))
    .sort((a, b) => b.length - a.length);
  return [...whole, ...fenced.reverse().map((block) => block.replace(/^json/i, '')), ...bracketed];
}

export function findJson(completion: string, extraction: Extraction): { text: string; value: unknown } | undefined {
  for (const text of candidates(completion.trim(), extraction)) {
    const value = jsonIn(text);
    if (value !== undefined) return { text: text.trim(), value };
  }
  return undefined;
}
