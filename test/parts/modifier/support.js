// Modifiers on made-up rollouts.
import { range } from '../../../dist/util/collections.js';
import { sum } from '../../../dist/util/numbers.js';
import { Random } from '../../../dist/util/random.js';
import { examplesFrom } from '../loop.js';
import { contextOf, partOf, rolloutOf } from '../parts.js';

/** One group, through an estimator and then the modifiers. */
export async function modified(rewards, specs, { context = contextOf(), advantage = {}, lengths = [] } = {}) {
  const group = rewards.map((reward, index) => rolloutOf(reward, lengths[index] ?? 1, { sample: index }));
  const estimator = await partOf('advantage', { type: 'group', ...advantage });
  const modifiers = await Promise.all(specs.map((spec) => partOf('modifier', { ...spec })));
  return examplesFrom({ estimator, modifiers }, group, context);
}

export const effective = (examples) => examples.map(({ advantages, weight }) => weight * advantages[0]);

/** Orthonormal vectors. With `centred`, each also sums to 0. */
export function orthonormal(count, length, centred) {
  const random = new Random('basis', count, length);
  const basis = centred ? [Array(length).fill(length ** -0.5)] : [];
  for (let made = 0; made < count; made++) {
    let vector = range(length).map(() => random.normal());
    for (const other of basis) {
      const along = sum(other.map((value, at) => value * vector[at]));
      vector = vector.map((value, at) => value - along * other[at]);
    }
    const norm = Math.hypot(...vector);
    basis.push(vector.map((value) => value / norm));
  }
  return basis.slice(-count);
}

export const compose = (left, values, right) =>
  left[0].flatMap((_, row) =>
    right[0].map((_, column) => sum(values.map((value, at) => value * left[at][row] * right[at][column]))),
  );
