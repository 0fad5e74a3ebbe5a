// Tool calls in XML, as Qwen3-Coder and GLM write them. A value is bare text there, so its type must come from elsewhere.
import { isRecord } from '../util/collections.js';
import { jsonIn } from '../util/json.js';

/** Templates write these as Python prints them. */
const PYTHON_WORDS: Record<string, string> = { True: 'true', False: 'false', None: 'null' };

type Entries = [key: string, text: string][];

/** Each piece that follows `open` must match `rest` whole. */
function entriesIn(body: string, open: string, rest: RegExp): Entries | undefined {
  const [before, ...pieces] = body.split(open);
  const matches = pieces.map((piece) => rest.exec(piece.trimEnd()));
  if (before!.trim() !== '' || !matches.every((match) => match !== null)) return undefined;
  return matches.map(([, key, text]) => [key!.trim(), text!]);
}

/** Of what stands between `<tool_call>` and `</tool_call>`. Undefined where that is no such call. */
export function xmlCallIn(block: string): { name: string; entries: Entries } | undefined {
  const qwen = /^<function=([^<>\n]+)>(.*)<\/function>$/s.exec(block.trim());
  const [, name, body] = qwen ?? /^([\w.-]+)(.*)$/s.exec(block.trim()) ?? [];
  if (name === undefined) return undefined;
  // One line break on each side of a value is the template's, and any other space is the value's own.
  const entries = qwen
    ? entriesIn(body!, '<parameter=', /^([^<>\n]+)>\n?(.*?)\n?<\/parameter>$/s)
    : entriesIn(body!, '<arg_key>', /^([^<]+)<\/arg_key>\s*<arg_value>(.*)<\/arg_value>$/s);
  return entries && { name: name.trim(), entries };
}

/** Empty where the schema does not say. */
function typesOf(schema: unknown): unknown[] {
  if (!isRecord(schema)) return [];
  const options = [schema.anyOf ?? schema.oneOf ?? []].flat().flatMap(typesOf);
  const listed = [schema.enum ?? []].flat().map((value) => (value === null ? 'null' : typeof value));
  return [...[schema.type ?? []].flat(), ...options, ...listed, ...(schema.nullable === true ? ['null'] : [])];
}

/** The text as JSON, unless the schema takes a string and not what that JSON is. */
export function typedValue(text: string, schema: unknown): unknown {
  const word = text.trim();
  const value = jsonIn(Object.hasOwn(PYTHON_WORDS, word) ? PYTHON_WORDS[word]! : word);
  if (value === undefined || typeof value === 'string') return text;
  const types = typesOf(schema);
  const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  const fits = types.includes(type) || (Number.isInteger(value) && types.includes('integer'));
  return fits || !types.includes('string') ? value : text;
}
