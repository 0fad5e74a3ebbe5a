// The server, key and settings that the W&B client would use: its variables, and then what `wandb login` has saved.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../util/errors.js';
import { readText } from '../util/read-text.js';
import { serverAt } from './http.js';

const HOSTED = 'https://api.wandb.ai';
/** Newer clients save the hosted service's key under its other name. */
const HOSTED_NAMES = ['api.wandb.ai', 'api.forge.coreweave.com'];

const textOf = (file: string): string => (existsSync(file) ? readText(file) : '');

export function wandbSetting(name: 'base_url' | 'entity' | 'project' | 'mode'): string | undefined {
  const { env } = process;
  const here = env.WANDB_DIR || '.';
  const folders = [join(here, '.wandb'), join(here, 'wandb'), env.WANDB_CONFIG_DIR || join(homedir(), '.config/wandb')];
  const line = new RegExp(`^${name}[ \\t]*[=:][ \\t]*(\\S.*)`, 'm');
  const saved = (folder: string) => line.exec(textOf(join(folder, 'settings')))?.[1]!.trim();
  return env[`WANDB_${name.toUpperCase()}`] || folders.map(saved).find(Boolean);
}

function savedKey(host: string): string | undefined {
  const hosts = HOSTED_NAMES.includes(host) ? HOSTED_NAMES : [host];
  const netrc = textOf(process.env.NETRC || join(homedir(), '.netrc')).replace(/^\s*#.*/gm, '');
  const entries = netrc.split(/(?<!\S)(?=machine\s|default\s)/).map((entry) => entry.split(/\s+/));
  const entry = entries.find(
    (words) => words[0] === 'machine' && hosts.includes(words[1]!) && words.includes('password'),
  );
  return entry?.[entry.indexOf('password') + 1]?.replace(/^"(.*)"$/, '$1');
}

export function wandbLogin(): { server: URL; key: string } {
  const mode = wandbSetting('mode');
  if (mode === 'offline' || mode === 'dryrun' || mode === 'disabled')
    throw new UserError(`W&B's mode is ${mode}. Nothing is sent without WANDB_MODE=online`);
  const server = serverAt(wandbSetting('base_url') ?? HOSTED, 'WANDB_BASE_URL', HOSTED);
  const key = process.env.WANDB_API_KEY?.trim() || savedKey(server.host);
  if (!key) throw new UserError(`there is no key for ${server.host}. Set WANDB_API_KEY, or run \`wandb login\``);
  return { server, key };
}
