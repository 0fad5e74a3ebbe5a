// The built-in parts. Each is the file `<seam>/<type>`, so a run loads only those that it names: all take a quarter of a second.
import { readdirSync } from 'node:fs';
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

const fileOf = (seam: Seam, type: string): URL => new URL(`./${seam}/${type}${EXTENSION}`, import.meta.url);

export function builtInTypes(seam: Seam): string[] {
  const files = readdirSync(new URL(`./${seam}/`, import.meta.url)).filter((file) => file.endsWith(EXTENSION));
  return files.map((file) => file.slice(0, -EXTENSION.length)).sort();
}

export async function builtInPart<S extends Seam>(seam: S, type: string): Promise<PartDefinition<S> | undefined> {
  if (builtInTypes(seam).includes(type)) return ((await import(fileOf(seam, type).href)) as PartModule<S>).default;
}

export function builtInParts<S extends Seam>(seam: S): PartDefinition<S>[] {
  const load = createRequire(import.meta.url);
  return builtInTypes(seam).map((type) => (load(fileURLToPath(fileOf(seam, type))) as PartModule<S>).default);
}

/** In the order of the loop. */
export const allParts = (): PartDefinition[] => SEAMS.flatMap((seam) => builtInParts(seam));
