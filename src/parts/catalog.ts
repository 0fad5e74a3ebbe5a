// The built-in parts. Each is the file `<seam>/<type>`, so a run loads only those that it names: all take a quarter of a second.
import { existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { PartDefinition } from './define.js';
import type { Seam } from './seams.js';

// prettier-ignore
const SEAMS: Seam[] = [
  'algorithm', 'sampler', 'rollout', 'environment', 'tool', 'reward', 'mixer', 'filter', 'shaper', 'advantage',
  'modifier', 'loss', 'optimizer', 'controller',
];
/** `.ts` where a test runs the source. */
const EXTENSION = extname(import.meta.url);

interface PartModule<S extends Seam> {
  default: PartDefinition<S>;
}

/** The file of each type, among the library's parts and the lab's. */
function listFiles(seam: Seam): Map<string, URL> {
  const folders = ['./', '../lab/parts/'].map((root) => new URL(`${root}${seam}/`, import.meta.url)).filter(existsSync);
  const files = folders.flatMap((folder) =>
    readdirSync(folder)
      .filter((file) => file.endsWith(EXTENSION))
      .map((file) => [file.slice(0, -EXTENSION.length), new URL(file, folder)] as const),
  );
  return new Map(files);
}

const listed: Partial<Record<Seam, Map<string, URL>>> = {};
const filesOf = (seam: Seam): Map<string, URL> => (listed[seam] ??= listFiles(seam));

export const builtInTypes = (seam: Seam): string[] => [...filesOf(seam).keys()].sort();

export async function builtInPart<S extends Seam>(seam: S, type: string): Promise<PartDefinition<S> | undefined> {
  const file = filesOf(seam).get(type);
  return file && ((await import(file.href)) as PartModule<S>).default;
}

export function builtInParts<S extends Seam>(seam: S): PartDefinition<S>[] {
  const [load, files] = [createRequire(import.meta.url), filesOf(seam)];
  return builtInTypes(seam).map((type) => (load(fileURLToPath(files.get(type)!)) as PartModule<S>).default);
}

/** In the order of the loop. */
export const allParts = (): PartDefinition[] => SEAMS.flatMap((seam) => builtInParts(seam));
