// A recipe is stored with its run and shown in reports, so that copy holds no secret, but says where to read it again.
import { existsSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { HIDDEN, hideSecrets, isSecretName, noteIfSecret, secretMask, secretVariables } from '../util/secrets.js';
import { splitExport } from '../util/user-module.js';
import { readLayer } from './library.js';
import { originOf } from './origins.js';
import type { Tree } from './origins.js';

/** Under another name of a secret, the value must look like one too, since `key` and `token` are ordinary options. */
const SECRET_OPTION = /(^|_)(api_?key|secret|password|(access|api|auth|hf)_token)$/i;
/** The policy reads these, so what merely has the form of a secret there is an example. */
const PROMPT_KEYS = ['system', 'template'];
const OPTION_LIKE_KEY = /^(?=.*\d)[\w+/=.-]{12,}$/;
const FROM_ENVIRONMENT = /^(\w+ )?\$\{\w+\}$/;
const ADDRESS_WITH_QUERY = /^(?!hf:)([a-z][a-z\d+]*:\/\/[^\s?]*\?)(.*)$/is;
/** `<what may be shown> (secret: <variable> <digest> in <file>)`. Only the variable is always there. */
const LEFT_OUT = /^(?:(.*) )?\(secret: (RLR_SECRET_\w+)(?: ([\da-f]{4}))?(?: in (.+))?\)$/s;

/** A text of a recipe. `holders` are the maps and lists around it, the innermost last. */
interface Spot {
  text: string;
  path: string[];
  holders: Tree[];
}

function mapTexts<Value>(
  value: Value,
  change: (spot: Spot) => string,
  path: string[] = [],
  holders: Tree[] = [],
): Value {
  if (typeof value === 'string') return change({ text: value, path, holders }) as Value;
  if (!isRecord(value) && !Array.isArray(value)) return value;
  const inner = (item: unknown, key: string | number) =>
    mapTexts(item, change, [...path, `${key}`], [...holders, value as Tree]);
  if (Array.isArray(value)) return value.map(inner) as Value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item, key)])) as Value;
}

/** Without the noted secrets, or what is stored would depend on what this process has read before. */
const maskOfVariables = () => secretMask(secretVariables());

/**
 * As much of a text as may be stored: no value of a header or a query, since any may be a key. Those that seem to be are
 * from now on hidden in all other text too. `digest` tells whether the rest have changed, and is too short to give them away.
 */
export function conceal({ text, path }: Pick<Spot, 'text' | 'path'>, mask = maskOfVariables()) {
  const settings: string[] = [];
  const hide = (name: string, value: string): string => {
    if (value === '' || FROM_ENVIRONMENT.test(value)) return value;
    if (!noteIfSecret(name, value)) settings.push(value);
    return HIDDEN;
  };
  const hideField = (field: string): string => {
    const name = field.slice(0, field.indexOf('=') + 1);
    return name + hide(name.slice(0, -1), field.slice(name.length));
  };
  const key = path.at(-1) ?? '';
  const [, start = text, query] = ADDRESS_WITH_QUERY.exec(text) ?? [];
  const isKey = SECRET_OPTION.test(key) ? text.length >= 8 : isSecretName(key) && OPTION_LIKE_KEY.test(text);
  const isHidden = path.at(-2) === 'headers' || isKey;
  const shown = isHidden
    ? hide(key, text)
    : PROMPT_KEYS.includes(key)
      ? mask(text)
      : hideSecrets(start + (query?.split('&').map(hideField).join('&') ?? ''), '', mask);
  return { shown, digest: settings.length > 0 ? hashValue(settings).slice(0, 4) : undefined };
}

/** A copy to store. `warn` is told of each value that no file can give back. */
export function withoutSecrets<Value>(recipe: Value, warn?: (message: string) => void): Value {
  const mask = maskOfVariables();
  return mapTexts(recipe, (spot) => {
    const { text, path, holders } = spot;
    if (LEFT_OUT.test(text) || (isAbsolute(text) && existsSync(splitExport(text).file))) return text;
    const { shown, digest } = conceal(spot, mask);
    if (shown === text) return text;
    const variable = `RLR_SECRET_${path.join('_').toUpperCase().replace(/\W/g, '_')}`;
    const { file = '' } = originOf(holders.at(-1)!, path.at(-1)!) ?? {};
    const source = existsSync(file) ? ` in ${file}` : '';
    if (!source)
      warn?.(
        `${path.join('.')} may hold a secret, so it is not stored, and a resume will need it in ${variable}. ` +
          'Written in the recipe, it would be read from there again.',
      );
    return `${shown === HIDDEN ? '' : `${shown} `}(secret: ${variable}${digest ? ` ${digest}` : ''}${source})`;
  });
}

/** A stored text without where its secret is kept, which is no difference between two recipes. */
export const withoutSecretSource = (text: string): string =>
  text.replace(LEFT_OUT, (_all, shown = HIDDEN, _variable, digest = '') => `${shown} ${digest}`.trim());

/** The nearest `key` around a text, without any query. */
const around = ({ holders }: Spot, key: string): string | undefined =>
  holders
    .map((holder) => holder[key])
    .findLast((value) => typeof value === 'string')
    ?.split(/[?\s]/)[0];

/** The file may have a new key by now. It counts only for the same part and server, as far as that file names them. */
function readAgain(stored: Spot, shown: string, digest: string | undefined, file: string): string | undefined {
  const found: Spot[] = [];
  mapTexts(readLayer('recipe', file).layer, (spot) => {
    const now = spot.path.at(-1) === stored.path.at(-1) ? conceal(spot) : undefined;
    if (
      now?.shown === shown &&
      now.digest === digest &&
      [undefined, around(stored, 'url')].includes(around(spot, 'url'))
    )
      found.push(spot);
    return spot.text;
  });
  const named = found.filter((spot) => around(spot, 'name') === around(stored, 'name'));
  const texts = new Set((named.length > 0 ? named : found).map(({ text }) => text));
  return texts.size === 1 ? [...texts][0] : undefined;
}

/** A stored recipe as it was given. */
export function withSecrets<Value>(stored: Value): Value {
  return mapTexts(stored, (spot) => {
    const [, shown = HIDDEN, variable, digest, file] = LEFT_OUT.exec(spot.text) ?? [];
    if (variable === undefined) return spot.text;
    const text = process.env[variable] || (file && existsSync(file) && readAgain(spot, shown, digest, file));
    if (!text) {
      const where = file ? `, and ${file} no longer has it` : '';
      throw new UserError(
        `${spot.path.join('.')} was not stored, as it may be a secret${where}. Put its whole value in ${variable}.`,
      );
    }
    // This notes what it holds.
    conceal({ ...spot, text });
    return text;
  });
}
