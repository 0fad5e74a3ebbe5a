// Finding the JSON in a reply, and compiling the schema that it is held to.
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

/** The stretches of a reply that may be its JSON, likeliest first. */
function candidates(reply: string, extraction: Extraction): string[] {
  const whole = [reply, /^```(?:json)?([^]*)```$/i.exec(reply)?.[1] ?? ''];
  if (extraction === 'strict') return whole;
  const fenced = reply.split('```').filter((_, index) => index % 2 === 1);
  const bracketed = ['{}', '[]']
    .map(([open, close]) => reply.slice(reply.indexOf(open!), reply.lastIndexOf(close!) + 1))
    .sort((a, b) => b.length - a.length);
  return [...whole, ...fenced.reverse().map((block) => block.replace(/^json/i, '')), ...bracketed];
}

export function findJson(reply: string, extraction: Extraction): { text: string; value: unknown } | undefined {
  for (const text of candidates(reply.trim(), extraction)) {
    const value = jsonIn(text);
    if (value !== undefined) return { text: text.trim(), value };
  }
  return undefined;
}
