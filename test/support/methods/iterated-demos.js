// The methods that train in rounds, at work on their demos.
import { loadRecipe } from '../../../dist/index.js';
import { demoOf, trainSmall } from '../../methods/demo.js';

export const onFew = ({ set = [], ...options }) => ({ ...options, set: ['dataset.limit=64', ...set] });
export const trainFew = (recipe, options) => trainSmall(recipe, onFew(options));
export const textsOf = ({ rollouts }) => rollouts.map(({ text }) => text);
export const trained = (rollouts) => rollouts.filter(({ advantage }) => advantage !== null);
export const specOf = async (method, slot, name) =>
  (await loadRecipe({ recipe: demoOf(method), with: [method] })).recipe[slot].find((part) => part.name === name);
