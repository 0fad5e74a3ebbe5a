// Recognises tokens and keys, so that they can be kept out of the store, reports, logs and the policy's context.
import { existsSync } from 'node:fs';
import { UserError } from './errors.js';

export const HIDDEN = '(hidden)';

const SECRET_WORD =
  /(^|_)([a-z]*(token|secret|passw(or)?d|apikey)|key|pass|pat|auth(orization)?|credential|cookie|sig(nature)?)s?\d*(_|$)/;
/** As in KEY_FILE: it says where a secret is, or which. */
const POINTER = /_(file|path|dir|sock|url|name|env|id)$/;
/** A value that is only named like a secret may be one such as "changeme", which is too likely to turn up by chance. */
const SHORTEST_GUESSED = 12;
export const SHORTEST_KNOWN = 8;

/** Hugging Face, OpenAI-style and GitHub tokens, and the password in an address. */
const FORMS =
  /\b(?:hf_[A-Za-z\d]{30,}|sk-[\w-]{32,}|gh[pousr]_\w{30,})|(?<=:\/\/)[^\s"'\\/:@]{0,200}:[^\s"'\\/@]{1,500}(?=@)/g;
const KEY_LIKE = /[A-Za-z\d]{16}|^[\da-f-]{32,}$/;
const QUERY_VALUE = /(?<=[?&]([\w.-]{1,100})=)(?!\$\{)[^\s"'\\&#]{8,}/g;

/** Of a variable, a header or a field of a query, in any of their spellings. */
export function isSecretName(name: string): boolean {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])|[-.]/g, '_').toLowerCase();
  return SECRET_WORD.test(words) && !POINTER.test(words);
}

/** A number may well be one of a JSON text's own. */
const isTelling = (value: string, shortest: number): boolean => value.length >= shortest && Number.isNaN(Number(value));

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

/** The secrets that this process was given, each with what stands in for it. */
const noted = new Map<string, string>();

/** Of a header, a field of a query or an option: notes the value if it is named or looks like a key, and returns whether it is. */
export function noteIfSecret(name: string, value: string, standIn = HIDDEN): boolean {
  // Azure calls its key `code`.
  const isSecret = !value.includes('${') && (isSecretName(name) || name === 'code' || KEY_LIKE.test(value));
  const key = withoutScheme(value);
  if (isSecret && isTelling(key, SHORTEST_KNOWN)) noted.set(key, standIn);
  return isSecret;
}

/** Of a header such as `Bearer <key>`. */
export const withoutScheme = (value: string): string => value.replace(/^[A-Za-z]+ /, '');

export function secretVariables(): [string, string][] {
  return Object.keys(process.env)
    .filter(isSecretName)
    .map((name): [string, string] => [process.env[name]!.trim(), `\${${name}}`])
    .filter(([value]) => isTelling(value, SHORTEST_GUESSED) && !existsSync(value));
}

/**
 * For data, which must otherwise stay as it is: hides just the values that are known to be secrets now. That of a
 * variable such as OPENAI_API_KEY becomes `${OPENAI_API_KEY}`. JSON stays valid.
 */
export function secretMask(secrets = [...secretVariables(), ...noted]): (text: string) => string {
  const spellings = secrets
    .flatMap(([value, standIn]) =>
      [...new Set([value, inJson(value), encodeURIComponent(value)])].map((spelling) => ({ spelling, standIn })),
    )
    .sort((a, b) => b.spelling.length - a.spelling.length);
  return (text) => spellings.reduce((safe, { spelling, standIn }) => safe.replaceAll(spelling, () => standIn), text);
}

/** For messages: hides what has the form of a secret too, unless it stands in `open`, a text that holds none. */
export function hideSecrets(text: string, open = '', mask = secretMask()): string {
  const hide = (match: string): string => (open.includes(match) ? match : HIDDEN);
  return mask(text)
    .replace(FORMS, hide)
    .replace(QUERY_VALUE, (match, name: string) => (isSecretName(name) ? hide(match) : match));
}

/** For JSON that must come back whole, as a part's state must. `withVariables` undoes it. */
export const withoutVariables = (json: string): string =>
  secretVariables().reduce((safe, [value, name]) => safe.replaceAll(inJson(value), () => `(secret: ${name})`), json);

export const withVariables = (json: string): string =>
  json.replace(/\(secret: \$\{(\w+)\}\)/g, (_, name: string) => {
    const value = process.env[name]?.trim();
    if (!value) throw new UserError(`a part's state held the value of ${name}, which was not saved. Set it again.`);
    return inJson(value);
  });
