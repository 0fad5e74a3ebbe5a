import { test } from 'node:test';
import { assertPays, right } from '../support/methods/mixing-demos.js';
import { rewardsOf } from '../support/methods/mixing-examples.js';
import { assertClose } from '../support/numbers.js';

test("longtracerl pays right answers for their share of the group's best rubric score", async () => {
  const entities = ['New York', 'Émile', '東京', 'R2-D2'];
  const texts = ['new  york; ÉMILE', '<think>New York</think>在東京', 'r2 d2, New York'];
  const rows = (all) => all.map((text, index) => [Number(index < 2), 0, { text, entities }]);
  assertClose(await rewardsOf('longtracerl', rows(texts)), [1, 0.85, 0], 1e-9);
  assertClose(await rewardsOf('longtracerl', rows(['Émile', 'no', texts[2]])), [0.85, 0.7, 0], 1e-9);
  assertClose(await rewardsOf('longtracerl', rows(['no', 'no', 'no'])), [0.7, 0.7, 0], 1e-9);
});

test('longtracerl pays right answers for their intermediate results', () =>
  assertPays('longtracerl', (own, group) => {
    const best = Math.max(...group.map(({ scores }) => scores.rubric.value));
    return right(own) * (0.7 + (0.3 * own.scores.rubric.value) / (best || 1));
  }));
