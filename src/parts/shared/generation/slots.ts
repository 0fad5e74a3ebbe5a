// Planning rollouts: their numbers, seeds and roles.
import { groupBy, range } from '../../../util/collections.js';
import { deriveSeed } from '../../../util/random.js';
import type { KeyPart } from '../../../util/random.js';
import type { Origin, Role, Rollout, SamplingContext, Slot } from '../../seams.js';

/** As it begins. A later rollout or a filter may still drop it. */
export const roleOf = (origin: Origin): Role => ({ origin, trained: origin !== 'probe', measured: origin === 'try' });

/** The slot as another sample of its group. Seeds follow the numbers, so that methods share their random draws. */
export function asSample(slot: Omit<Slot, 'sample' | 'seed'>, sample: number, seed: number, step: number): Slot {
  return { ...slot, sample, seed: deriveSeed(seed, step, slot.group, sample) };
}

/** `count` samples of one prompt. Each one's seed derives from `key` and its number. */
export const slotsOf = (prompt: Omit<Slot, 'sample' | 'seed'>, count: number, ...key: KeyPart[]): Slot[] =>
  range(count).map((sample) => ({ ...prompt, sample, seed: deriveSeed(...key, sample) }));

export const byGroup = <Member extends { group: number }>(members: readonly Member[]): Member[][] => [
  ...groupBy(members, ({ group }) => group).values(),
];

export const indicesByGroup = (members: readonly { group: number }[]): number[][] => [
  ...groupBy(members.keys(), (index) => members[index]!.group).values(),
];

/** Gives each group's first unused sample number. */
export function nextSamples(rollouts: readonly Rollout[]): (group: number) => number {
  const next = new Map<number, number>();
  for (const { group, sample } of rollouts) next.set(group, Math.max(next.get(group) ?? 0, sample + 1));
  return (group) => next.get(group) ?? 0;
}

/** The policy's attempts that still stand, which a later step may branch from, retry or rewrite. */
export const attemptsIn = (rollouts: readonly Rollout[]): Rollout[] =>
  rollouts.filter(({ trained, origin }) => trained && origin !== 'reference');

/** Those of `rollouts` that the main reward finds right, and wrong. One that it cannot score is in neither. */
export async function rightAndWrong(rollouts: readonly Rollout[], threshold: number, context: SamplingContext) {
  const outcomes = await context.outcomes(rollouts);
  return {
    right: rollouts.filter((_, at) => (outcomes[at] ?? -Infinity) >= threshold),
    wrong: rollouts.filter((_, at) => (outcomes[at] ?? Infinity) < threshold),
  };
}

/** For `Part.decides`. */
export const DECISIONS = {
  start: 'where a completion starts',
  probes: "what a prompt's probes are",
  reference: 'that the reference solution joins its group',
  replacement: 'what is trained on in place of a failed attempt',
};
