import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readAfterCritiques } from '../../../../dist/parts/shared/scorer/critique.js';
import { critic, replyOf, said } from '../../../support/methods/trained-judges.js';

test('several critiques are averaged, and a completion that leaves no room for one has no score', async () => {
  const model = {
    ...critic,
    generate: async (all, { temperature }) => all.map((_, at) => said('x'.repeat(temperature === 0.5 ? at + 1 : 9))),
    score: async (all) => all.map(({ tokens }) => ({ values: Float32Array.from(tokens.keys()) })),
  };
  const read = await readAfterCritiques(model, ['a', 'far too long'].map(replyOf), { count: 2, seed: 1 });
  assert.deepEqual(read, [{ outputs: [2.5], critique: 'x' }, undefined]);
});
