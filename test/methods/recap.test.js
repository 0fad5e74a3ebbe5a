import assert from 'node:assert/strict';
import { test } from 'node:test';
import { factorsOf } from '../../dist/parts/mixer/convergence.js';
import { assertClose } from '../support/numbers.js';
import { assertResumes, trainSmall } from './demo.js';

test("recap's weights are those of its worked example", () => {
  const flat = [1, 1, 1, 1];
  for (const scale of [1, 7]) {
    const [falling, settled] = factorsOf([[1, 1, 0.5, 0.5].map((loss) => scale * loss), flat], 2, 5);
    assertClose(falling, 1.1265, 1e-4);
    assertClose(settled, 0.8735, 1e-4);
  }
  assertClose(factorsOf([[1, 1, 0.5, 0.5], flat], 2, 1e9)[0], 1, 1e-8);
  assert.deepEqual(factorsOf([[1, 0.5, 0.1], flat], 2, 5), [1, 1]);
});

test("recap scales each part's advantages by a weight that follows the reward's history", async () => {
  const set = ['dataset.mix.answers.limit=32', 'dataset.mix.working.limit=32', 'mixer.window=1'];
  const options = { with: ['recap'], steps: 4, set };
  const { steps } = await trainSmall('lab-mixed', options);
  assert.equal(steps[1].metrics['weight/math'], 1);
  const [math, work] = ['math', 'shows-work'].map((name) => {
    const [older, recent] = [1, 2].map((at) => 1 - steps[at].metrics[`reward/${name}`]);
    return Math.exp((older / recent + Math.abs(older - recent) / (older + recent)) / 5);
  });
  const weight = (2 * math) / (math + work);
  assert.ok(Math.abs(weight - 1) > 1e-3);
  assertClose(steps[3].metrics['weight/math'], weight, 1e-6);
  for (const group of steps[3].groups.filter((own) => own.some(({ advantage }) => advantage !== 0))) {
    const spread = Math.hypot(...group.map(({ advantage }) => advantage)) / Math.sqrt(group.length - 1);
    assertClose(spread, group[0].problem.dataset === 'answers' ? weight : 2 - weight, 1e-4);
  }
  await assertResumes('lab-mixed', options, 3);
});
