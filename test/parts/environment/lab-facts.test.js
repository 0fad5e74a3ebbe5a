import assert from 'node:assert/strict';
import { test } from 'node:test';
import { trainSmall } from '../../methods/demo.js';
import { callsOf, ONE_STEP } from '../../support/methods/search-demos.js';

test('a fact changes from one episode to the next, so no guess succeeds', async () => {
  const [{ groups, rollouts }] = (await trainSmall('lab-facts', ONE_STEP)).steps;
  for (const group of groups) {
    const word = group[0].problem.prompt.slice(0, 3);
    const facts = group.flatMap(
      (rollout) => callsOf(rollout).find((call) => call.arguments?.query === word)?.text ?? [],
    );
    assert.ok(new Set(facts).size >= Math.min(facts.length, Math.max(2, facts.length - 1)));
  }
  const guesses = rollouts.filter((rollout) => callsOf(rollout).length === 0);
  assert.ok(guesses.length > 3 && guesses.every(({ correct }) => !correct));
  assert.ok(rollouts.some(({ correct }) => correct));
});
