import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../../../dist/util/collections.js';
import { contextOf, partOf } from '../parts.js';
import { groupOf, problemsOf, refusal } from '../sampling.js';

async function levelsAsked(options, problems, { steps = 6, outcome = 0 } = {}) {
  const sampler = await partOf('sampler', { type: 'curriculum', ...options });
  sampler.preflight({ problems, task: { name: 'mine' }, rollout: { group: 2 } });
  return range(steps).map((at) => {
    const picked = sampler.pick(12, problems, contextOf({ step: at + 1, totalSteps: steps }));
    sampler.observe([], [groupOf([outcome])]);
    return [...new Set(picked.map((index) => Object.values(problems[index].columns)[0]))].sort().join();
  });
}

test('a curriculum goes through the levels of a column', async () => {
  const problems = problemsOf(12, (index) => ({ level: `L${[10, 2, 1][index % 3]}` }));
  assert.deepEqual(await levelsAsked({}, problems), ['L1', 'L1', 'L2', 'L2', 'L10', 'L10']);
  assert.deepEqual(await levelsAsked({ cumulative: true }, problems, { steps: 3 }), ['L1', 'L1,L2', 'L1,L10,L2']);
  assert.deepEqual(await levelsAsked({ levels: 2 }, problems, { steps: 2 }), ['L1,L2', 'L10']);
  assert.deepEqual(await levelsAsked({ order: ['L10', 'L1'] }, problems, { steps: 2 }), ['L10', 'L1']);
  const advance = { groups: 1 };
  assert.deepEqual(await levelsAsked({ advance }, problems, { outcome: 1 }), ['L1', 'L2', 'L10', 'L10', 'L10', 'L10']);
  assert.deepEqual(await levelsAsked({ advance }, problems), await levelsAsked({}, problems));
  await assert.rejects(levelsAsked({ column: 'levl' }, problems), refusal(/p0 lacks.*"level"/));
  await assert.rejects(levelsAsked({ order: ['L3'] }, problems), refusal(/lists "L3", which no problem has/));
  await assert.rejects(levelsAsked({}, problemsOf(2)), refusal(/sampler\.column/));
  await assert.rejects(
    levelsAsked(
      {},
      problemsOf(2, () => ({ level: 'hard' })),
    ),
    refusal(/"hard".*sampler\.order/),
  );
});

test("a curriculum keeps a mix's weights within a level", async () => {
  const parts = [3, 1, 0].map((weight, at) => ({ name: `part${at}`, weight, start: 4 * at, length: 4 }));
  const problems = Object.assign(
    problemsOf(12, (index) => ({ steps: index < 8 ? 1 + (index % 2) : 0 })),
    { parts },
  );
  const sampler = await partOf('sampler', { type: 'curriculum' });
  sampler.preflight({ problems });
  assert.deepEqual(sampler.pick(8, problems, contextOf()).sort(), [0, 0, 0, 2, 2, 2, 4, 6]);
});
