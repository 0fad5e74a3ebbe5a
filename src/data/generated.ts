// The tasks that the lab generates, by name. The lab is loaded only once one of them is opened.
import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Language } from '../code/language.js';
import type { Task } from './types.js';

/** Each is a dataset, a bench and a `<name>:validation` bench. */
// prettier-ignore
export const GENERATED_BENCHES = [
  'lab', 'lab-confident', 'lab-hard', 'lab-verdicts', 'lab-facts', 'lab-routing', 'lab-calculator', 'lab-calls',
  'lab-code', 'lab-code-tool', 'word-problems', 'countdown', 'lab-countdown', 'points', 'lab-points', 'points-ranked',
  'lab-points-ranked', 'composed', 'lab-composed', 'guessing', 'lab-guessing',
] as const;
/** Datasets whose held-out problems are another task's. */
const VARIANTS = ['lab-solved', 'lab-shown', 'lab-hard-flawed', 'lab-facts-mixed', 'lab-code-lessons'] as const;

export const GENERATED: ReadonlySet<string> = new Set([...GENERATED_BENCHES, ...VARIANTS]);

export type Levels = readonly [lowest: number, highest: number];

export interface GeneratedTask {
  /** Whether it takes `levels`. */
  graded?: boolean;
  task(levels?: Levels): Task;
}

export type GeneratedTasks = Record<(typeof GENERATED_BENCHES)[number], GeneratedTask & { summary: string }> &
  Record<(typeof VARIANTS)[number], GeneratedTask>;

/** `.ts` where a test runs the source. */
const inLab = (file: string): URL => new URL(`../lab/${file}${extname(import.meta.url)}`, import.meta.url);
const loadNow = <T>(file: string): T => createRequire(import.meta.url)(fileURLToPath(inLab(file))) as T;

/** Undefined for any other name. */
export async function findGenerated(name: string): Promise<GeneratedTask | undefined> {
  if (!GENERATED.has(name)) return undefined;
  return ((await import(inLab('tasks').href)) as { TASKS: Record<string, GeneratedTask> }).TASKS[name];
}

/** For a part that has no task at hand. */
export const standInOf = async (name: keyof GeneratedTasks) => (await findGenerated(name))!.task().standIn!;

export const allGenerated = (): GeneratedTasks => loadNow<{ TASKS: GeneratedTasks }>('tasks').TASKS;

let language: Language | undefined;
export const labLanguage = (): Language => (language ??= loadNow<{ language: Language }>('code/language').language);
