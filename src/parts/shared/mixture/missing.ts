// What a missing score means. It is settled here, before any mixer, so that no later part can take it for a low one.
import { mean, sum } from '../../../util/numbers.js';
import type { Completion, Component, DetailedScore } from '../../seams.js';
import { indicesByGroup } from '../generation/slots.js';

/** No reward is asked about an episode in which a tool's server or the row's tests failed: its score would measure those. */
export function spoiledBy({ turns = [] }: Pick<Completion, 'turns'>): DetailedScore | undefined {
  const fault = turns.at(-1)?.info?.ungradable;
  if (typeof fault === 'string') return { value: null, reason: fault, lacksGold: true };
  const call = turns.flatMap(({ calls }) => calls).find(({ outage }) => outage);
  return call && { value: null, reason: `the server of the tool "${call.name}" gave no answer` };
}

/** It did not fail, but had nothing to say of this row. */
const declines = ({ lacksGold, declined }: DetailedScore): boolean => lacksGold === true || declined === true;

/** Rewards may share out the tasks of a dataset by returning nothing for each other's rows, as TRL's do. */
export class TaskSharing {
  /** By a pair of rewards, once a batch has shown whether they do. */
  state: Record<string, boolean> = {};

  /**
   * A row that one reward leaves to another is marked as skipped, in place, just as `datasets` would have it. That takes
   * a batch in which the other declined all of this one's rows: a side reward scores those too, and is no stand-in.
   */
  shareOut(raw: ReadonlyMap<string, DetailedScore[]>, completions: readonly Completion[]): void {
    const groups = indicesByGroup(completions);
    const rewards = [...raw].map(([name, scores]) => ({
      name,
      scores,
      scored: groups.filter((rows) => rows.some((row) => scores[row]!.value !== null)).flat(),
      declined: scores.map(declines),
    }));
    type Tally = (typeof rewards)[number];
    const leaves = (one: Tally, to: Tally): boolean =>
      to.scored.length > 0 && to.scored.every((row) => one.declined[row]);
    for (const one of rewards) {
      for (const other of rewards.filter((to) => to !== one)) {
        const pair = JSON.stringify([one.name, other.name]);
        if (other.scored.some((row) => one.scores[row]!.value !== null)) this.state[pair] = false;
        else if (leaves(other, one)) this.state[pair] = true;
        for (const row of this.state[pair] ? other.scored.filter((at) => one.declined[at]) : [])
          one.scores[row] = { value: null, skipped: true };
      }
    }
  }
}

const lacks = ({ open, scores }: Component, row: number): boolean =>
  open[row] === null || (open[row] === true && scores[row]!.value === null);
const pays = (component: Component, row: number): boolean => component.open[row] === true && !lacks(component, row);

/**
 * A rollout is left out if it lacks its main reward, which `mains` names, or a reward that another of its group is
 * paid. A reward that a whole group lacks pays it the batch's mean, which puts it neither above nor below the others.
 * `asZero` is TRL's way instead, which leaves the gaps to the mixer.
 */
export function settleMissing(
  components: readonly Component[],
  completions: readonly Completion[],
  mains: readonly (string | undefined)[],
  asZero: boolean,
): { settled: readonly Component[]; leftOut: boolean[] } {
  const leftOut = completions.map((completion) => spoiledBy(completion) !== undefined);
  if (asZero) return { settled: components, leftOut };
  mains.forEach((main, row) => (leftOut[row] ||= components.some((one) => one.name === main && lacks(one, row))));
  const groups = indicesByGroup(completions);
  for (const component of components.filter(({ weight }) => weight !== 0)) {
    for (const rows of groups.filter((group) => group.some((row) => pays(component, row))))
      for (const row of rows) leftOut[row] ||= lacks(component, row);
  }
  const settled = components.map((component): Component => {
    const paid = component.scores.filter((_, row) => pays(component, row));
    const usual = { value: mean(paid.map(({ value, perToken = [] }) => value! + sum(perToken))) };
    const isFilled = (row: number): boolean => paid.length > 0 && lacks(component, row);
    return {
      ...component,
      open: component.open.map((open, row) => (leftOut[row] ? null : isFilled(row) || open)),
      scores: component.scores.map((score, row) => (leftOut[row] ? { value: null } : isFilled(row) ? usual : score)),
    };
  });
  return { settled, leftOut };
}
