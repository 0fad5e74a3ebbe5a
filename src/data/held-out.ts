// Leaves the problems that a recipe evaluates on out of a task's training problems.
import { hashValue } from '../util/hash.js';
import { selected, visit } from '../util/lazy-list.js';
import { keysOf, wholeText, wordingsOf } from './identity.js';
import { QuestionIndex } from './overlap.js';
import type { Problem, ProblemList, Rejection, Task } from './types.js';

/** A shorter question may stand in another's prompt by chance. */
const TELLING_TOKENS = 8;

/** Held-out problems, each with the words for what holds it out, such as "the bench test.jsonl". */
export class HeldOut {
  private readonly holders = new Map<number, string>();
  private readonly questions = new QuestionIndex<string>(TELLING_TOKENS);

  get isEmpty(): boolean {
    return this.holders.size === 0;
  }

  addKeys(keys: Iterable<number>, holder: string): void {
    for (const key of keys) if (!this.holders.has(key)) this.holders.set(key, holder);
  }

  add(problems: ProblemList, holder: string, signal?: AbortSignal): Promise<void> {
    return visit(problems, signal, (problem) => {
      const wordings = wordingsOf(problem);
      this.addKeys(keysOf(problem, wordings), holder);
      for (const wording of wordings) this.questions.add(wording, [], holder);
    });
  }

  /** A prompt that holds a held-out question among other words, as an instruction or an example, is held out too. */
  private holderOf(problem: Problem): string | undefined {
    const key = keysOf(problem).find((own) => this.holders.has(own));
    return key === undefined ? this.questions.foundIn(wholeText(problem.prompt))[0] : this.holders.get(key);
  }

  /** Of a task that is no mix. It is returned as it is where it has none of them. */
  async leaveOutOf(task: Task, signal?: AbortSignal): Promise<Task> {
    if (this.isEmpty) return task;
    const [kept, left]: [number[], number[]] = [[], []];
    const rejected: Rejection[] = [...task.rejected];
    await visit(task.train, signal, (problem, index) => {
      const holder = this.holderOf(problem);
      (holder === undefined ? kept : left).push(index);
      if (holder !== undefined)
        rejected.push({ id: problem.id, reason: `the problem is held out by ${holder}`, holder });
    });
    if (left.length === 0) return task;
    return { ...task, train: selected(task.train, kept), rejected, fingerprint: hashValue([task.fingerprint, left]) };
  }
}
