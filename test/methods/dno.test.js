import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pairsOf } from '../../dist/parts/shared/losses/pairing.js';
import { mean, sum } from '../../dist/util/numbers.js';
import { assertDifferentiates, contextOf, evaluate, exampleOf, partOf, rolloutOf } from '../parts/parts.js';
import { specOf, trainFew } from '../support/methods/iterated-demos.js';
import { assertClose } from '../support/numbers.js';
import { demoOf } from './demo.js';

test("dno pairs a teacher's 5 with students' 6, 5 and 3 in five ways, and its loss has the right gradient", async () => {
  const spec = await specOf('dno', 'losses', 'policy');
  const group = (teacher, ...students) =>
    [
      rolloutOf(teacher, 2, { origin: 'reference', text: 'yes' }),
      ...students.map((points) => rolloutOf(points, 2)),
    ].map((one) => exampleOf(one));
  const named = (examples) => pairsOf(examples, spec.all_pairs).map((pair) => pair.join('>'));
  const examples = group(5, 6, 5, 3);
  assert.deepEqual(named(examples).sort(), ['0>3', '1>0', '1>2', '1>3', '2>3']);
  assert.deepEqual(named(group(6, 5, 4)).sort(), ['0>2', '1>2']);
  assert.deepEqual(named(group(4, 4, 1)), []);

  const loss = await partOf('loss', spec);
  const round = { score: async (all) => all.map(() => ({ logProbs: [-2, -2] })) };
  const termOf = (some) => (current) => loss.prepare(some, contextOf({ models: { round }, current }));
  const outputsOf = (...totals) => totals.map((total) => ({ logProbs: Float64Array.of(-1, total + 1) }));
  const ahead = outputsOf(-4, -2);
  assertClose(evaluate(await termOf(group(3, 6))(ahead), ahead).value, 0.5981, 1e-4);
  await assertDifferentiates(termOf(examples), outputsOf(-3, -9, -2, -6), 'logProbs');
});

test("dno trains on the teacher's completion too, keeps it out of the metrics, and rehearses earlier rounds", async () => {
  const set = ['algorithm.round=1', 'modifiers.rehearse.share=1', 'modifiers.rehearse.decay=0'];
  const { steps } = await trainFew(demoOf('dno'), { with: ['dno'], steps: 3, set });
  const pairsIn = (group) => {
    const wins = (chosen, at) => (other) => chosen.reward >= 5 && chosen.reward - other.reward >= (at === 5 ? 2 : 1);
    return sum(group.map((chosen, at) => group.filter(wins(chosen, at)).length));
  };
  const fresh = (groups) => groups.filter(([{ origin }]) => origin !== 'replay');
  const own = steps.map(({ groups }) => sum(fresh(groups).map(pairsIn)));
  assert.ok(own.every((count) => count > 0));
  assert.deepEqual(
    steps.map(({ metrics }) => metrics.pairs),
    [own[0], own[0] + own[1], own[1] + own[2]],
  );
  for (const { metrics, groups } of steps) {
    assertClose(metrics.loss, Math.LN2, 1e-9);
    assert.ok(groups.every((group) => group[5].text === group[5].problem.completion && group[5].reward === 6));
    assertClose(
      metrics.accuracy,
      mean(fresh(groups).flatMap((group) => group.slice(0, 5).map(({ correct }) => +correct))),
      1e-9,
    );
  }
});
