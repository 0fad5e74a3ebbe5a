// Where on this disk a saved adapter's base may be, now that the project may have been moved or copied.
import { existsSync, readdirSync, readFileSync, readSync, realpathSync, statSync } from 'node:fs';
import { createHash } from 'node:crypto';
import { isAbsolute, join, resolve, sep } from 'node:path';
import { range } from '../util/collections.js';
import { cachePath } from '../util/paths.js';
import { ADAPTER_CONFIG, baseNamedIn } from './peft.js';
import type { BaseName } from './peft.js';
import { withFile } from './safetensors.js';

const SAMPLES = 256;

/** The folder that `named` means as it is written, if it means one. */
export function namedFolder(adapter: string, { name, revision }: BaseName): string | undefined {
  if (isAbsolute(name)) return name;
  if (existsSync(join(adapter, name))) return join(adapter, name);
  // PEFT records a folder as it was typed, so `models/qwen` may be one. rlr gives every hub id its commit.
  return revision === undefined && existsSync(join(name, 'config.json')) ? resolve(name) : undefined;
}

/**
 * The models whose path ends as `former` does, under a folder that holds the adapter, the nearest first. One of them
 * is where the base went if both were moved together. Only the base's hash can tell that it is the right one.
 * A cached stage lies outside the project that uses it, so its base is first looked for around `near`.
 */
export function foldersLike(former: string, adapter: string, near = process.cwd()): string[] {
  const parts = former.split(sep).filter(Boolean);
  const endings = range(parts.length + 1).map((at) => parts.slice(at));
  const homes = [...(adapter.startsWith(cachePath('stages') + sep) ? [resolve(near)] : []), resolve(adapter)];
  const roots = homes.flatMap((home) => home.split(sep).map((_, up) => join(home, '../'.repeat(up))));
  const folders = roots
    .flatMap((root) => endings.map((ending) => resolve(root, ...ending)))
    .filter((folder) => existsSync(join(folder, 'config.json')));
  const real = folders.map((folder) => realpathSync(folder));
  const isOther = (at: number): boolean => folders[at] === former || !existsSync(join(folders[at]!, ADAPTER_CONFIG));
  return folders.filter((_, at) => real.indexOf(real[at]!) === at && isOther(at));
}

/** Tells copies of a model from other models, without reading all of either. */
export function sampleOf(folder: string): string {
  const hash = createHash('sha256').update(readFileSync(join(folder, 'config.json')));
  const block = Buffer.alloc(4096);
  for (const name of readdirSync(folder).filter((name) => /^model.*\.safetensors$/.test(name))) {
    const { size } = statSync(join(folder, name));
    withFile(join(folder, name), 'r', (descriptor) => {
      for (const at of range(SAMPLES)) {
        const got = readSync(descriptor, block, 0, block.length, Math.floor((size * at) / SAMPLES));
        hash.update(block.subarray(0, got));
      }
    });
  }
  return hash.digest('hex');
}

/**
 * The real paths of the folders on which the adapter saved in `folder` may stand: one, unless there are copies.
 * None for a whole model, an unreadable adapter or a base on the hub.
 */
export function baseFoldersOf(folder: string): string[] {
  const file = join(folder, ADAPTER_CONFIG);
  let named: BaseName;
  try {
    named = baseNamedIn(JSON.parse(readFileSync(file, 'utf8')) as Record<string, unknown>, file);
  } catch {
    return [];
  }
  const found = isAbsolute(named.name) ? foldersLike(named.name, folder) : [namedFolder(folder, named) ?? []].flat();
  return found.map((path) => realpathSync(path));
}
