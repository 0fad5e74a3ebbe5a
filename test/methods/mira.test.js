import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mean, sum } from '../../dist/util/numbers.js';
import { contextOf } from '../parts/parts.js';
import { byTurn, episodeOf, partIn } from '../parts/shared/episode/episodes.js';
import { credit, firstStep } from '../support/methods/turn-demos.js';
import { assertClose } from '../support/numbers.js';

test('mira spreads each milestone over the turns that led to it, and pays no loop', async () => {
  const reaching = (sample, ...shares) =>
    episodeOf(
      0,
      shares.map((progress) => ({ info: { progress } })),
      { sample },
    );
  const group = [reaching(0, 0, 0.5, 0.5, 1), reaching(1, 0.5, 0, 0.5, 0), reaching(2, 0, 0)];
  const paid = await (await partIn('mira', 'shapers')).shape([group], contextOf());
  assertClose(
    group.flatMap((one, at) => byTurn(one, paid[at])),
    [0.075, 0.075, 0.075, 0.075, 0.15, 0, 0, 0, 0, 0],
    1e-12,
  );
  assertClose(paid.map(sum), [0.3, 0.15, 0], 1e-12);
});

test("mira adds an episode's progress to its first turn's return, and less to later ones", async () => {
  for (const group of (await firstStep('mira')).after.groups) {
    const totals = group.map(({ reward, turns }) => reward + 0.3 * turns.at(-1).info.progress);
    assertClose(
      group.map((rollout) => credit(rollout)[0]),
      totals.map((total) => total - mean(totals)),
      1e-6,
    );
    for (const rollout of group)
      assert.deepEqual(
        credit(rollout),
        credit(rollout).sort((a, b) => b - a),
      );
  }
});
