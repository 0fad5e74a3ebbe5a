// The Hugging Face hub's environment variables, as its Python client reads them.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { UserError } from './errors.js';

export interface HubSettings {
  endpoint: string;
  cache: string;
  /** Says which variable forbids asking the hub, if one does. */
  offline?: string;
  headers: Record<string, string>;
  symlinks: boolean;
  /** How long the hub may take to describe a file, and how long a download may be silent. */
  answerMs: number;
  silenceMs?: number;
}

const { env } = process;
const isOn = (name: string): boolean => /^(1|true|yes|on)$/i.test(env[name] ?? '');
const msIn = (name: string): number | undefined =>
  Number(env[name]) > 0 ? Math.min(Math.ceil(Number(env[name]) * 1000), 2 ** 31 - 1) : undefined;
const textOf = (file: string): string => (existsSync(file) ? readFileSync(file, 'utf8') : '');

/** A .env file or a Dockerfile leaves `~` and `$NAME` as they were written. An unset name stays, as in Python. */
const expand = (path: string): string =>
  path
    .replace(/^~(?=\/|$)/, () => homedir())
    .replace(/\$(?:(\w+)|\{([^}]*)\})/g, (whole, bare?: string, braced?: string) => env[(bare ?? braced)!] ?? whole);

function readToken(file: string): string {
  if (isOn('HF_HUB_DISABLE_IMPLICIT_TOKEN')) return '';
  if (!env.HF_PROFILE) return (env.HF_TOKEN || env.HUGGING_FACE_HUB_TOKEN)?.trim() || textOf(file).trim();
  const sections = textOf(join(dirname(file), 'stored_tokens')).split(/^\[/m);
  const profile = sections.find((section) => section.startsWith(`oauth-${env.HF_PROFILE}]`));
  return /^hf_token *= *(\S+)/m.exec(profile ?? '')?.[1] ?? '';
}

export function hubSettings(): HubSettings {
  const home = expand(env.HF_HOME || join(env.XDG_CACHE_HOME || '~/.cache', 'huggingface'));
  const tokenFile = expand(env.HF_TOKEN_PATH || join(home, 'token'));
  const token = readToken(tokenFile);
  // The error of `fetch` would repeat it.
  if (/[^ -~]/.test(token))
    throw new UserError(
      `the token in HF_TOKEN or ${tokenFile} has a line break or another character that no token has.`,
    );
  const offline = env.HF_HUB_OFFLINE ? 'HF_HUB_OFFLINE' : 'TRANSFORMERS_OFFLINE';
  return {
    endpoint: (env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, ''),
    cache: expand(env.HF_HUB_CACHE || env.HUGGINGFACE_HUB_CACHE || join(home, 'hub')),
    offline: isOn(offline) ? `${offline} is set` : undefined,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    symlinks: !isOn('HF_HUB_DISABLE_SYMLINKS'),
    answerMs: msIn('HF_HUB_ETAG_TIMEOUT') ?? 30_000,
    silenceMs: msIn('HF_HUB_DOWNLOAD_TIMEOUT'),
  };
}
