// The methods that change the objective, at work on their demos.
import { sum } from '../../../dist/util/numbers.js';
import * as fixture from '../../methods/demo.js';

// Measuring all the lab's problems would take longer than the steps do.
const brief = ({ set = [], ...options } = {}) => ({ ...options, set: ['dataset.limit=64', ...set] });
export const demo = (method, options) => fixture.demo(method, brief(options));
export const trainSmall = (recipe, options) => fixture.trainSmall(recipe, brief(options));

export const advantagesOf = ({ rollouts }) => rollouts.map(({ advantage }) => advantage);
export const lengthOf = (rollouts) => sum(rollouts.map(({ length }) => length));
