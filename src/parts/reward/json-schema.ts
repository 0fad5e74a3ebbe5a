import { readFile } from 'node:fs/promises';
import type { ValidateFunction } from 'ajv';
import { messageOf, UserError } from '../../util/errors.js';
import { definePart, Options, Path, Type } from '../define.js';
import { extractOption, missing, scoreEach, UNCLOSED_REASONING } from '../shared/rewards/scoring.js';
import { timeLimit, timeoutOption } from '../shared/rewards/time-limit.js';

/** Rows' schemas that stay compiled. */
const REMEMBERED_SCHEMAS = 256;

async function readSchemaFile(file: string): Promise<unknown> {
  const { parse } = await import('../../util/libraries/yaml.js');
  return parse(await readFile(file, 'utf8'));
}

export default definePart({
  seam: 'reward',
  type: 'json-schema',
  summary: 'Pays for a completion that is JSON and satisfies a JSON Schema. With no schema, any JSON is paid.',
  formula: "1 if valid, else 0; missing where the row's schema is absent or invalid",
  options: Options({
    schema: Type.Optional(
      Type.Object({}, { additionalProperties: true, description: 'The schema, written in place.' }),
    ),
    file: Type.Optional(Path('file', { description: 'A JSON or YAML file that holds the schema.' })),
    column: Type.Optional(Type.String({ minLength: 1, description: "The column that holds each row's own schema." })),
    extract: extractOption(
      '`strict` wants JSON alone, bare or in a code fence; `lenient` also finds it among other text.',
    ),
    timeout: timeoutOption(1, 'Seconds allowed for one completion.'),
  }),
  async create({ schema, file, column, extract, timeout }, { name }) {
    if ([schema, file, column].filter((given) => given !== undefined).length > 1) {
      throw new UserError(`the reward "${name}" takes only one of schema, file and column.`);
    }
    const { compileSchema } = await import('../shared/rewards/json.js');
    const { findJson } = await import('../../grade/json.js');
    const { stripReasoning } = await import('../../grade/math.js');
    let fixed: ValidateFunction;
    try {
      fixed = compileSchema(file === undefined ? (schema ?? {}) : await readSchemaFile(file));
    } catch (error) {
      const place = file === undefined ? undefined : { file };
      throw new UserError(`the reward "${name}" cannot use its schema: ${messageOf(error)}`, place);
    }

    const compiled = new Map<string, ValidateFunction>();
    const validatorIn = (cell: unknown): ValidateFunction | string => {
      if (cell === undefined || cell === null) return `the row has no schema in the column "${column}"`;
      const text = typeof cell === 'string' ? cell : JSON.stringify(cell);
      if (compiled.size >= REMEMBERED_SCHEMAS) compiled.clear();
      try {
        if (!compiled.has(text)) compiled.set(text, compileSchema(JSON.parse(text)));
        return compiled.get(text)!;
      } catch (error) {
        return `the column "${column}" holds no valid schema: ${messageOf(error)}`;
      }
    };

    const limited = timeLimit(timeout);
    return scoreEach(({ text, problem }) => {
      const validate = column === undefined ? fixed : validatorIn(problem.columns[column]);
      if (typeof validate === 'string') return missing(validate);
      const visible = stripReasoning(text);
      if (visible === null) return UNCLOSED_REASONING;
      const json = findJson(visible, extract === 'strict');
      if (!json) return { value: 0, extracted: null, reason: 'the completion is not JSON' };
      return limited(() => {
        const fault = validate(json.value) ? undefined : validate.errors![0]!;
        const reason = fault ? `${fault.instancePath || 'the value'} ${fault.message}` : 'satisfies the schema';
        return { value: Number(!fault), extracted: json.text, reason };
      });
    });
  },
});
