// A model card gets published, so what belongs to this machine or its owner is taken out of its recipe.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute } from 'node:path';
import { isRecord } from '../util/collections.js';
import { HIDDEN, isSecretName } from '../util/secrets.js';

const ADDRESS = /\b(?!hf:)[a-z][a-z\d+]*:\/\/\S+/gi;
const KNOWN_SECRET = /\b(hf_|sk-|gh[pousr]_)[\w-]{16,}|\bBearer \S+/g;
const PATH_IN_TEXT = /(?<=^|[\s"'=(])(?:\/[\w.@+-]+)+\/(?=[\w.@+-])/g;
const SHORTEST_SECRET = 8;

export function redactText(text: string): string {
  // One slash is no sign of a path: "/no_think" is a prompt.
  const isPath = isAbsolute(text) && !text.includes('\n') && (/.[/\\]/.test(text) || existsSync(text));
  let safe = isPath ? (text.split(/[/\\]/).findLast(Boolean) ?? text) : text;
  for (const [name, value = ''] of Object.entries(process.env))
    if (isSecretName(name) && value.length >= SHORTEST_SECRET) safe = safe.replaceAll(value, HIDDEN);
  safe = safe.replace(ADDRESS, HIDDEN).replace(KNOWN_SECRET, HIDDEN).replace(PATH_IN_TEXT, '');
  return homedir().length > 1 ? safe.replaceAll(homedir(), '~') : safe;
}

/** Paths become file names. Addresses, headers and whatever is named like a secret are hidden. */
export function redact(value: unknown): unknown {
  if (typeof value === 'string') return redactText(value);
  if (Array.isArray(value)) return value.map(redact);
  if (!isRecord(value)) return value;
  const isSecret = (key: string, item: unknown): boolean =>
    (isSecretName(key) || /^(headers|env)$/.test(key)) && !['boolean', 'number'].includes(typeof item);
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [redactText(key), isSecret(key, item) ? HIDDEN : redact(item)]),
  );
}
