// Leaves the problems that a recipe evaluates on out of a task's training problems.
import { hashValue } from '../util/hash.js';
import { selected, visit } from '../util/lazy-list.js';
import type { ProblemIndex } from './same-problem.js';
import type { Rejection, Task } from './types.js';

/** With the words for what holds each problem out, such as "the bench test.jsonl", and its id there. */
export type HeldOut = ProblemIndex<{ holder: string; id?: string }>;

/** Of a task that is no mix. It is returned as it is where it has none of them. */
export async function leaveOut(heldOut: HeldOut, task: Task, signal?: AbortSignal): Promise<Task> {
  if (heldOut.isEmpty) return task;
  const [kept, left]: [number[], number[]] = [[], []];
  const rejected: Rejection[] = [...task.rejected];
  await visit(task.train, signal, (problem, index) => {
    const [same] = heldOut.sameAs(problem);
    (same ? left : kept).push(index);
    if (!same) return;
    const row = same.id === undefined ? '' : `, as its row ${same.id}`;
    rejected.push({ id: problem.id, reason: `the problem is held out by ${same.holder}${row}`, holder: same.holder });
  });
  if (left.length === 0) return task;
  return { ...task, train: selected(task.train, kept), rejected, fingerprint: hashValue([task.fingerprint, left]) };
}
