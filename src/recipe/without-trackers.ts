import type { Recipe } from './schema.js';

/** For a recipe that leaves this machine: its trackers may name a private server, team or folder. */
export function withoutTrackers(recipe: Recipe): Recipe {
  const copy = { ...recipe, changes: recipe.changes?.filter(({ key }) => key !== 'track') };
  delete copy.track;
  if (!copy.changes?.length) delete copy.changes;
  return copy;
}
