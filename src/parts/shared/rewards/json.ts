// Compiles the schema that a completion's JSON is held to.
import { Ajv, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { isRecord } from '../../../util/collections.js';

/** Throws for a schema that is not valid. Unknown keywords and `format` are annotations, as the standard has it. */
export function compileSchema(schema: unknown): ValidateFunction {
  if (!isRecord(schema)) throw new Error('it must be a JSON object');
  const { $schema, ...rest } = schema;
  const draft = typeof $schema === 'string' ? $schema : '';
  const Validator = draft.includes('draft-0') ? Ajv : draft.includes('2019-09') ? Ajv2019 : Ajv2020;
  return new Validator({ strict: false, validateFormats: false }).compile({ ...rest, $async: false });
}
