import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compile } from '../../dist/lab/code/language.js';
import { mean } from '../../dist/util/numbers.js';
import { codeIn, passesOf } from '../support/methods/code.js';
import { assertClose } from '../support/numbers.js';
import { demo } from './demo.js';

test("reveal pays code for its gain, and tests for their validity and the next code's gain", async () => {
  const { changed } = await demo('reveal', { steps: 1 });
  let revised = 0;
  for (const { turns, problem, reward, advantages } of changed.steps[0].rollouts) {
    const bodies = turns.map(({ text }, at) => codeIn(text, at % 2 === 0 ? 'code' : 'test'));
    if (bodies.includes(undefined)) continue;
    const shares = bodies.map((body, at) => {
      if (at % 2 === 0) return mean(passesOf(body, problem));
      const holds = (pair) =>
        /^\d+=/.test(pair) && pair === `${parseInt(pair)}=${compile(problem.completion)(parseInt(pair))}`;
      return mean([...new Set(body.split(' '))].map((pair) => Number(holds(pair))));
    });
    const gain = (at) => (at < shares.length ? 5 * (shares[at] - (shares[at - 2] ?? 0)) : 0);
    assertClose(reward, 1 + 5 * shares.findLast((_, at) => at % 2 === 0), 1e-9);
    // The critic starts at 0.
    turns.forEach(({ start }, at) =>
      assertClose(advantages[start], reward + (at % 2 === 0 ? gain(at) : shares[at] + gain(at + 1)), 1e-5),
    );
    if (turns.length > 2 && gain(2) !== 0) revised++;
  }
  assert.ok(revised > 0);
});
