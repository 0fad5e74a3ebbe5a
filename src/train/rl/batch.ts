// The one batch that goes down an RL step. Its rollouts are changed in place, and none ever leaves it.
import type { Group, Prompt, Rollout, ScoredRollout, Slot } from '../../parts/seams.js';
import { nextSamples } from '../../parts/shared/generation/slots.js';
import { groupBy } from '../../util/collections.js';

export const idOf = (step: number, { group, sample }: Rollout | Slot): string => `${step}/${group}/${sample}`;

/** For each prompt, its rollouts that have the role. */
export function groupsOf(prompts: readonly Prompt[], rollouts: Group, role: 'trained' | 'measured'): Group[] {
  const members = groupBy(
    rollouts.filter((rollout) => rollout[role]),
    ({ group }) => group,
  );
  return prompts.map(({ group }) => members.get(group) ?? []);
}

export class Batch {
  /** The rollouts that are still `trained`, as the parts see them. No group is empty. */
  groups: Group[];

  /** A rollout whose reward is missing is dropped at once. */
  constructor(
    private readonly step: number,
    readonly prompts: Prompt[] = [],
    readonly rollouts: ScoredRollout[] = [],
  ) {
    this.groups = groupsOf(prompts, rollouts, 'trained');
    this.keep(this.groups.map((group) => group.filter(({ reward }) => reward !== null)));
  }

  /** The first group number that is unused. */
  get nextGroup(): number {
    return 1 + [...this.prompts, ...this.rollouts].reduce((last, { group }) => Math.max(last, group), -1);
  }

  /** The one way to drop and to replay: what `kept` lacks or has marked as not `trained` is dropped, and what is new is a replay. */
  keep(kept: readonly Group[]): void {
    const own = new Set(this.rollouts);
    const before = this.groups.flat();
    this.groups = kept.map((group) => group.filter(({ trained }) => trained)).filter(({ length }) => length > 0);
    for (const rollout of before) rollout.trained = false;
    for (const group of this.groups) {
      const replays = group.filter((rollout) => !own.has(rollout));
      if (replays.length > 0) this.admit(replays, group.find((rollout) => own.has(rollout))?.group ?? this.nextGroup);
      for (const rollout of group) rollout.trained = true;
    }
  }

  private admit(replays: Group, group: number): void {
    const first = nextSamples(this.rollouts)(group);
    replays.forEach((replay, at) => {
      Object.assign(replay, { group, sample: first + at, parent: undefined });
      replay.id = idOf(this.step, replay);
    });
    this.rollouts.push(...replays);
  }

  /** Takes in another try of the same step. */
  add({ prompts, rollouts, groups }: Batch): void {
    this.prompts.push(...prompts);
    for (const rollout of rollouts) this.rollouts.push(rollout);
    this.groups.push(...groups);
  }
}
