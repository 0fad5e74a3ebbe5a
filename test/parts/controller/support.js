// A controller by itself.
import { loadRecipe } from '../../../dist/index.js';
import { createPart } from '../../../dist/parts/registry.js';

export async function controller(spec) {
  const { recipe } = await loadRecipe({ recipe: 'lab', set: [`rewards.math.weight=${JSON.stringify(spec)}`] });
  return createPart('controller', recipe.controllers[0], { seed: 1, warn() {} });
}
