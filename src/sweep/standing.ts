// Holds a sweep against what the store already has under its names.
import { recipeDifferences } from '../recipe/differences.js';
import { stagesOf } from '../recipe/schema.js';
import { withoutSecrets } from '../recipe/secrets.js';
import { changedInputs } from '../store/inputs.js';
import { checkRunName, isOccupied } from '../store/runs.js';
import type { Run } from '../store/runs.js';
import type { Store } from '../store/store.js';
import { UserError } from '../util/errors.js';
import type { Variant } from './variants.js';

const ADVICE = 'Choose another --name.';

export const runNameOf = ({ group }: Variant, seed: number): string => `${group}-s${seed}`;

function requireSameExperiment(run: Run, { group, recipe, inputs }: Variant, seed: number): void {
  const changes = recipeDifferences([run.recipe, { ...recipe, seed }].map((one) => withoutSecrets(one))).map(
    ({ path, values: [before, now] }) => `${path} was ${JSON.stringify(before)} and is now ${JSON.stringify(now)}`,
  );
  if (changes.length > 0)
    throw new UserError(`the run "${run.name}" of "${group}" has another recipe: ${changes.join('; ')}. ${ADVICE}`);
  const edited = changedInputs(stagesOf(recipe), run.inputs, inputs);
  if (edited.length > 0) throw new UserError(`changed since "${run.name}" began: ${edited.join(', ')}. ${ADVICE}`);
}

/** Refuses a group that holds another experiment, or whose name a run would hide. */
export function checkGroup(variant: Variant, stored: readonly Run[]): void {
  checkRunName(variant.group);
  if (stored.some(({ name }) => name === variant.group))
    throw new UserError(`"${variant.group}" is the name of a run, so it cannot name a group. ${ADVICE}`);
  for (const run of stored) if (run.group === variant.group) requireSameExperiment(run, variant, run.recipe.seed);
}

/** The stored run that already stands for this seed of the group, if there is one. */
export function findStanding(variant: Variant, seed: number, stored: readonly Run[], store: Store): Run | undefined {
  const member = stored.find(({ group, recipe }) => group === variant.group && recipe.seed === seed);
  if (member) return member;
  const name = runNameOf(variant, seed);
  checkRunName(name);
  if (stored.some((run) => run.name === name) || isOccupied(store, name))
    throw new UserError(`the name "${name}" is taken, and not by seed ${seed} of "${variant.group}". ${ADVICE}`);
  return undefined;
}
