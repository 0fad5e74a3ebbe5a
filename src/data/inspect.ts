// What to know about a task's training problems before spending compute on them.
import { messageOf, UserError } from '../util/errors.js';
import { firstEqual, toArray, visit } from '../util/lazy-list.js';
import { deriveSeed } from '../util/random.js';
import type { Supervision } from '../util/reporter.js';
import { isPublicBench, PUBLIC_BENCHES } from './catalog.js';
import { promptKey, questionOf } from './chat.js';
import { listChoices } from './choices.js';
import { QuestionIndex } from './overlap.js';
import { findPublicFile } from './public-file.js';
import { loadPublicBench } from './public.js';
import type { ProblemList, Task } from './types.js';

const EXAMPLES = 3;

export interface Duplicates {
  /** Rows whose prompt an earlier row has, letter case and spacing aside. */
  count: number;
  uniquePrompts: number;
  /** Repeated prompts whose rows do not all give the same answer. */
  conflicting: number;
  /** The most repeated prompts, with the first few rows of each. */
  examples: { prompt: string; times: number; ids: string[] }[];
}

export interface Overlap {
  bench: string;
  /** Training rows that hold one of the bench's questions. */
  count: number;
  examples: { id: string; benchId: string; question: string }[];
}

export interface Inspection {
  duplicates: Duplicates;
  /** An entry for each bench that was checked, even where the count is 0. */
  overlaps: Overlap[];
  /** Benches whose files are not on this machine. */
  notChecked: string[];
}

/** Rows with one prompt are a group, which is known by the index of its first row. */
interface Repeats {
  groupOf: Uint32Array;
  /** By group, and 0 at every other index. */
  times: Uint32Array;
  conflicting: number;
}

async function groupRepeats(train: ProblemList, signal?: AbortSignal): Promise<Repeats> {
  const [prompts, answers] = [new Float64Array(train.length), new Float64Array(train.length)];
  await visit(train, signal, ({ prompt, answer }, at) => {
    prompts[at] = deriveSeed(promptKey(prompt));
    answers[at] = deriveSeed(answer ?? 0);
  });
  const groupOf = firstEqual(prompts);
  const times = new Uint32Array(train.length);
  for (const group of groupOf) times[group]!++;
  return { groupOf, times, conflicting: new Set(groupOf.filter((group, at) => answers[at] !== answers[group])).size };
}

function summarise(train: ProblemList, { groupOf, times, conflicting }: Repeats): Duplicates {
  const groups = groupOf.filter((group, at) => group === at);
  const repeated = groups.filter((group) => times[group]! > 1).sort((a, b) => times[b]! - times[a]! || a - b);
  const idsIn = (group: number): string[] => {
    const ids: string[] = [];
    for (let at = group; at >= 0 && ids.length < EXAMPLES; at = groupOf.indexOf(group, at + 1))
      ids.push(train.at(at)!.id);
    return ids;
  };
  return {
    count: train.length - groups.length,
    uniquePrompts: groups.length,
    conflicting,
    examples: Array.from(repeated.subarray(0, EXAMPLES), (group) => ({
      prompt: questionOf(train.at(group)!.prompt),
      times: times[group]!,
      ids: idsIn(group),
    })),
  };
}

export async function inspectTask(task: Task, supervision: Supervision): Promise<Inspection> {
  const index = new QuestionIndex<{ overlap: Overlap; benchId: string; question: string }>();
  const overlaps: Overlap[] = [];
  const notChecked: string[] = [];
  for (const bench of Object.keys(PUBLIC_BENCHES).filter(isPublicBench)) {
    const path = await findPublicFile(PUBLIC_BENCHES[bench].file).catch((error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      supervision.reporter.warn(messageOf(error));
    });
    if (!path) {
      notChecked.push(bench);
      continue;
    }
    const overlap: Overlap = { bench, count: 0, examples: [] };
    overlaps.push(overlap);
    const { entries } = await loadPublicBench(bench, { template: '{question}', checker: 'none' }, supervision);
    for (const { id, prompt, choices = [] } of toArray(entries).map(({ problem }) => problem)) {
      const question = questionOf(prompt).replace(listChoices(choices), '').trim();
      index.add(question, choices, { overlap, benchId: id, question });
    }
  }

  const repeats = await groupRepeats(task.train, supervision.signal);
  await visit(overlaps.length > 0 ? task.train : [], supervision.signal, ({ id, prompt }, at) => {
    const times = repeats.times[at]!;
    if (times === 0) return;
    const counted = new Set<Overlap>();
    for (const { overlap, benchId, question } of index.foundIn(promptKey(prompt))) {
      if (counted.has(overlap)) continue;
      counted.add(overlap);
      overlap.count += times;
      if (overlap.examples.length < EXAMPLES) overlap.examples.push({ id, benchId, question });
    }
  });
  return { duplicates: summarise(task.train, repeats), overlaps, notChecked };
}
