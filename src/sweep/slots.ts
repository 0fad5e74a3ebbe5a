// A slot is one seed of one variant: the run that stands for it, and what is left to do.
import { listCheckpoints } from '../store/checkpoints.js';
import { listRuns } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import type { Job } from './child.js';
import { checkGroup, findStanding, runNameOf } from './standing.js';
import type { Variant } from './variants.js';

export interface Slot {
  run: string;
  seed: number;
  action: 'train' | 'resume' | 'skip' | 'follow';
  variant: Variant;
  standing: Run | undefined;
}

function slotOf(variant: Variant, seed: number, stored: readonly Run[], store: Store): Slot {
  const standing = findStanding(variant, seed, stored, store);
  const action = !standing ? 'train' : ['finished', 'running'].includes(standing.status) ? 'skip' : 'resume';
  return { variant, seed, standing, action, run: standing?.name ?? runNameOf(variant, seed) };
}

/** A seed of every variant, then the next seed. By default, each recipe's own. */
export function fillSlots(store: Store, variants: readonly Variant[], seeds?: readonly number[]): Slot[] {
  const stored = listRuns(store);
  for (const variant of variants) checkGroup(variant, stored);
  return (seeds ?? [undefined]).flatMap((seed) =>
    variants.map((variant) => slotOf(variant, seed ?? variant.recipe.seed, stored, store)),
  );
}

/** As it stands now: another sweep may have taken it up since. */
export const refillSlot = (store: Store, { variant, seed }: Slot): Slot => fillSlots(store, [variant], [seed])[0]!;

/** The step of the last stage that it goes on from. */
export const firstStepOf = ({ standing }: Slot): number =>
  (standing && listCheckpoints(standing.folder).at(-1)?.step) ?? 0;

export function toJob({ run, seed, variant, standing }: Slot, engine: Job['engine']): Job {
  const { group, request, fingerprint, inputs } = variant;
  const set = [...(request.set ?? []), `seed=${seed}`];
  return { run, group, request: { ...request, set }, fingerprint, inputs, resumes: standing !== undefined, engine };
}
