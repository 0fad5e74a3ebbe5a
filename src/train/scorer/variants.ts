// Near misses of a completion's steps. A PRM learns arithmetic far sooner from steps that differ only in their result.
import type { Task } from '../../data/types.js';
import type { Random } from '../../util/random.js';
import { checkedLabels } from './replies.js';
import type { Reply } from './replies.js';

const SHIFTS = [1, -1, 2, -2, 3, -3];
const LAST_NUMBER = /\d{1,15}(?=\D*$)/;

/** Each is the steps before one, unlabelled, and then that step with its last number changed. */
export function variantsOf({ problem, steps }: Reply, count: number, task: Task, random: Random): Reply[] {
  return steps!.flatMap((step, at) =>
    [...random.permutation(SHIFTS.length).subarray(0, count)].flatMap((pick) => {
      const changed = step.replace(LAST_NUMBER, (digits) => String(Math.abs(Number(digits) + SHIFTS[pick]!)));
      const own = [...steps!.slice(0, at), changed];
      const label = changed === step ? undefined : checkedLabels(own, problem, task)?.at(-1);
      if (label === undefined) return [];
      return { problem, text: own.join(''), steps: own, labels: own.map((_, place) => (place === at ? label : null)) };
    }),
  );
}
