// How a turn's text becomes an action of a JSON schema, for an environment that takes no tool calls.
import { typedValue } from '../../../grade/xml-calls.js';
import { withoutReasoning } from '../../../util/text.js';
import { objectIn } from './protocol.js';

export interface ActionSchema {
  properties?: Record<string, object>;
  required?: string[];
  $defs?: object;
}

export interface ActionReader {
  /** What the policy must be told in order to act. Undefined where any text will do. */
  guide?: string;
  read(spoken: string): Record<string, unknown> | null;
}

/** What follows the reasoning, or of that the last `<tag>` block. */
export function spokenIn(turn: string, tag?: string): string | undefined {
  const spoken = withoutReasoning(turn);
  if (tag === undefined) return spoken.trim();
  const end = spoken.lastIndexOf(`</${tag}>`);
  const start = spoken.lastIndexOf(`<${tag}>`, end);
  return end < 0 || start < 0 ? undefined : spoken.slice(start + tag.length + 2, end).trim();
}

/** An action with one field, or one that is required, takes the text as that field. Any other is written as JSON. */
export function actionReader({ properties = {}, required = [], $defs }: ActionSchema, tag?: string): ActionReader {
  // Every action of OpenEnv's has `metadata`.
  const fields = Object.fromEntries(Object.entries(properties).filter(([name]) => name !== 'metadata'));
  const [lone, ...others] = required.length > 0 ? required : Object.keys(fields);
  const where = tag === undefined ? '' : ` between <${tag}> and </${tag}>`;
  const bare = (schema: object): string =>
    JSON.stringify(schema, (key, value: unknown) => (key === 'title' && typeof value === 'string' ? undefined : value));
  if (lone === undefined || others.length > 0) {
    return {
      guide: `Write each action${where} as a JSON object of this schema: ${bare({ properties: fields, required, $defs })}`,
      read: (spoken) => objectIn(spoken.slice(spoken.indexOf('{'), spoken.lastIndexOf('}') + 1)),
    };
  }
  const schema = fields[lone] as { type?: unknown; enum?: unknown };
  const isText = schema.type === 'string' && schema.enum === undefined;
  const what = isText ? '' : ` as only its ${lone}: ${bare({ ...schema, $defs })}`;
  return {
    guide: where || what ? `Write each action${where}${what || '.'}` : undefined,
    read(spoken) {
      const object = objectIn(spoken);
      return object && Object.hasOwn(object, lone) ? object : { [lone]: typedValue(spoken, schema) };
    },
  };
}
