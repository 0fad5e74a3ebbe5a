// Which branches of a forest hold a recurrent model's state. A state is large, and exists only at a branch's end, so a context
// goes on from the nearest one above it, and the tokens in between are computed again.
import type { Branch } from './forest.js';

/** A completion's own, and one for its prompt or to fall back on. Admitting one takes up to three more for a step. */
export const statesFor = (completions: number): number => 2 * completions + 3;

/** A branch and its ancestors, up to the nearest that has a state, which is `source`. */
export function stateless(branch: Branch | undefined): { branches: Branch[]; source?: Branch } {
  const branches = [];
  for (; branch && branch.state < 0; branch = branch.parent) branches.push(branch);
  return { branches, source: branch };
}

/** Whether the next batch writes its state, or starts from it. */
const isNeeded = ({ pending, children }: Branch): boolean =>
  pending > 0 || [...children].some(({ computed }) => computed === 0);

export class BranchStates {
  private count = 0;
  private readonly free: number[] = [];
  /** The branches that hold a state and no longer grow, least recently used first. */
  private readonly kept = new Set<Branch>();

  get inUse(): number {
    return this.count - this.free.length;
  }

  growTo(count: number): void {
    while (this.count < count) this.free.push(this.count++);
  }

  /** Frees that many rows for `take`, sparing `source`, or returns false. */
  makeRoom(count: number, source?: Branch): boolean {
    const spare = [];
    for (const branch of this.kept) {
      if (this.free.length + spare.length >= count) break;
      if (branch !== source && !isNeeded(branch)) spare.push(branch);
    }
    if (this.free.length + spare.length < count) return false;
    for (const branch of spare) this.drop(branch);
    return true;
  }

  take(): number {
    return this.free.pop()!;
  }

  /** For a pending branch that will not grow. */
  give(branch: Branch): void {
    branch.state = this.take();
    this.kept.add(branch);
  }

  /** The state that a context goes on from counts as just used, and so do those at the forks above it. */
  touch(branch: Branch | undefined): void {
    const { source } = stateless(branch);
    for (let above = source; above; above = above.parent)
      if ((above === source || above.children.size > 1) && this.kept.delete(above)) this.kept.add(above);
  }

  /** A completion has ended. */
  retire(branch: Branch): void {
    if (branch.fallback) this.free.push(branch.fallback.state);
    branch.fallback = undefined;
    if (branch.overran) this.drop(branch);
    else this.kept.add(branch);
  }

  drop(branch: Branch): void {
    if (branch.state >= 0) this.free.push(branch.state);
    branch.state = -1;
    this.kept.delete(branch);
  }
}
