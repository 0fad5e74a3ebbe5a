// The keys that every reward takes. Each reward here reads a column, so that the expected totals can be worked by hand.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { loadRecipe } from '../../../../dist/index.js';
import { RewardSet } from '../../../../dist/parts/shared/mixture/reward-set.js';
import { range } from '../../../../dist/util/collections.js';
import { mean, variance } from '../../../../dist/util/numbers.js';
import { needsPython } from '../../../support/needs.js';
import { assertClose } from '../../../support/numbers.js';
import { scratch } from '../../../support/scratch.js';

const column = (name, keys = {}) => ({ type: 'formula', name, formula: `row.${name}`, ...keys });
const PART = `export default { seam: 'reward', create: (_, { name }) => ({
  score: (all) => all.map(({ problem }) => problem.columns[name] ?? null) }) };`;
const own = (name, keys = {}) => ({ type: join(scratch({ 'own.mjs': PART }), 'own.mjs'), name, ...keys });

/** Each row holds its columns, and may hold `group`, `tokens` and `dataset`. `earlier` is a batch that is scored first. */
async function mix(rewards, rows, context = {}, earlier = []) {
  const data = rows[0]?.dataset ? ['dataset={mix: {sums: lab, chat: lab}}'] : [];
  const { recipe } = await loadRecipe({ recipe: 'lab', set: [...data, `rewards=${JSON.stringify(rewards)}`] });
  const set = await RewardSet.open(recipe.rewards, recipe.mixer, { seed: 1, warn() {} });
  const completionsOf = (batch) =>
    batch.map(({ group = 0, tokens = 1, dataset, turns, ...columns }, sample) => ({
      problem: { columns, dataset },
      text: '',
      tokens: range(tokens),
      finish: 'stop',
      turns,
      group,
      sample,
    }));
  const score = (batch) => set.score(completionsOf(batch), { step: 1, totalSteps: 1, ...context });
  if (earlier.length > 0) await score(earlier);
  return score(rows).finally(() => set.close());
}
const totals = async (...call) => (await mix(...call)).map(({ reward }) => reward);
const rowsOf = (name, values, more = () => ({})) => values.map((value, at) => ({ [name]: value, ...more(at) }));

test('a formula is paid instead of the score, which stays on record and is what the others see', async () => {
  const rewards = [
    own('a', { formula: 'score * (1 + k * b)', constants: { k: 0.5 } }),
    own('b', { weight: 0.1, when: 'a == 2' }),
  ];
  const [first, second] = await mix(rewards, [
    { a: 2, b: 3 },
    { a: 1, b: 4 },
  ]);
  assertClose([first.reward, second.reward], [2 * 2.5 + 0.3, 3], 1e-12);
  assert.deepEqual([first.scores, first.outcome], [{ a: { value: 2, paid: 5 }, b: { value: 3 } }, 2]);
  assert.deepEqual(second.scores.b, { value: 4, paid: 0 });
});

test('formulas read facts, columns, and statistics of the group or the batch', async () => {
  const rows = [
    { a: 1, tokens: 10 },
    { a: 1, tokens: 30 },
    { a: 0, tokens: 5 },
    { a: 0, tokens: 7, group: 1 },
  ];
  const of = (formula, context) => totals([column('a', { weight: 0 }), { type: 'formula', formula }], rows, context);
  assert.deepEqual(await of('default(tokens / group_mean(tokens, outcome > 0), -1)'), [0.5, 1.5, 0.25, -1]);
  assert.deepEqual(await of('batch_max(tokens) - group_sum(a) + group_std(row.a) ^ 2 * 3 > 29.5'), [0, 0, 0, 1]);
  assert.deepEqual(
    await of('progress + step + max_tokens', { step: 3, totalSteps: 5, maxTokens: 10 }),
    [13.5, 13.5, 13.5, 13.5],
  );
  assert.deepEqual(await of('1 / a'), [1, 1, null, 1]);
});

test('a reward is paid only where all of a higher priority pass', async () => {
  const rows = [
    [-2, 1, 1],
    [0, 0, 1],
    [10, 1, 1],
    [null, 1, 1],
  ].map(([a, b, c]) => ({ a, b, c }));
  const rewards = [
    own('a', { priority: 2, threshold: 0 }),
    own('b', { priority: 1, weight: 3 }),
    own('c', { weight: 0.5 }),
  ];
  assert.deepEqual(await totals(rewards, rows), [-2, 0, 13.5, null]);
});

test('normalisation counts only the rollouts that are paid, and clipping comes after it', async () => {
  const rows = rowsOf('a', [1, 2, 6, 100, 0.1, 0.1, 0.1], (at) => ({ group: at < 4 ? 0 : 1 }));
  const of = (keys) => totals([column('a', { when: 'score < 50', ...keys })], rows);
  assertClose(await of({ normalize: 'group' }), [...[-2, -1, 3].map((gap) => gap / Math.sqrt(7)), 0, 0, 0, 0], 1e-12);
  assertClose(
    await of({ normalize: 'center', clip: { min: -1.5, max: 2 }, weight: 2 }),
    [-3, -2, 4, 0, 0, 0, 0],
    1e-12,
  );
  assert.deepEqual(await of({ normalize: 'min-max' }), [0, 0.2, 1, 0, 0.5, 0.5, 0.5]);
  assert.deepEqual(await of({ normalize: 'rank' }), [0, 0.5, 1, 0, 0.5, 0.5, 0.5]);
  const paid = (await of({ normalize: 'batch' })).filter((_, at) => at !== 3);
  assertClose([mean(paid), variance(paid)], [0, 1], 1e-12);
});

test('noise has the asked rate and size, repeats with its seed, and reaches conditions but not the record', async () => {
  const rows = rowsOf('a', Array(4000).fill(1), (at) => ({ group: at >> 2 }));
  const flipped = await mix(
    [column('a', { noise: { flip: 0.3 } }), { type: 'formula', formula: '1', when: 'outcome > 0' }],
    rows,
  );
  assertClose(mean(flipped.map(({ outcome }) => outcome)), 0.7, 0.025);
  assert.ok(flipped.every(({ reward, outcome, scores }) => reward === 2 * outcome && scores.a.value === 1));
  const byGroup = [column('a', { noise: { flip: 0.3, per: 'group' } })];
  const grouped = await totals(byGroup, rows);
  assert.ok(grouped.every((reward, at) => reward === grouped[at & ~3]));
  assert.deepEqual(await totals(byGroup, rows), grouped);
  assert.notDeepEqual(await totals(byGroup, rows, { step: 2 }), grouped);
  assertClose(Math.sqrt(variance(await totals([column('a', { noise: { std: 0.5 } })], rows))), 0.5, 0.02);
});

test('each dataset has its own rewards and its own outcome', async () => {
  const rewards = [
    own('a', { datasets: ['sums'] }),
    own('b', { datasets: ['chat'] }),
    own('c', { when: 'outcome > 0' }),
  ];
  const rows = [
    { dataset: 'sums', a: 1, c: 10 },
    { dataset: 'chat', a: 5, b: 0, c: 10, group: 1 },
    { dataset: 'chat', c: 10, group: 1 },
  ];
  const results = await mix(rewards, rows);
  assert.deepEqual(
    results.map(({ reward, outcome }) => [reward, outcome]),
    [
      [11, 1],
      [0, 0],
      [null, null],
    ],
  );
  assert.deepEqual(results[1].scores.a, { value: null, skipped: true });
});

test('a mistake in a mixture is named before any work', async () => {
  const mistakes = [
    [[{ type: 'math', formula: 'score * tokns' }], /unknown name "tokns"\. Did you mean "tokens"/],
    [[{ type: 'math', when: 'group_meen(score) > 0' }], /Did you mean "group_mean"/],
    [[{ type: 'math', formula: 'clip(score, 1)' }], /clip is given 2 of its 3 arguments/],
    [[{ type: 'formula' }], /needs the key "formula"/],
    [[{ type: 'formula', formula: 'b' }, column('b')], /reads b, which a formula defines only here or further down/],
    [[{ type: 'formula', formula: 'outcome' }], /reads outcome/],
    [[{ type: 'math', clip: { min: 1, max: 0 } }], /clip\.min is above clip\.max/],
  ];
  for (const [rewards, message] of mistakes) await assert.rejects(mix(rewards, []), { name: 'UserError', message });
});

test('a rollout that lacks its main reward is left out, whether or not the rest of its group has it', async () => {
  for (const groupOf of [(at) => at, (at) => at >> 1, (at) => at % 2]) {
    const rows = rowsOf('a', [1, 0, null, null], (at) => ({ group: groupOf(at), b: 0.5 }));
    assert.deepEqual(await totals([own('a'), own('b')], rows), [1.5, 0.5, null, null]);
    assert.deepEqual(await totals([own('b'), own('a', { outcome: true, weight: 0 })], rows), [0.5, 0.5, null, null]);
  }
  assert.deepEqual(await totals([own('a'), own('b')], rowsOf('b', [1, 0])), [null, null]);
  const rows = rowsOf('dataset', ['sums', 'chat'], (group) => ({ group, a: 1, c: 1 }));
  assert.deepEqual(await totals([own('a', { datasets: ['sums'] }), own('b'), own('c')], rows), [2, null]);
});

test("a side reward that a whole group lacks pays the batch's mean, and one that a part lacks leaves that out", async () => {
  const rows = rowsOf('b', [3, 5, null, null, 7, null], (at) => ({ group: at >> 1, a: at % 2 }));
  assert.deepEqual(await totals([own('a'), own('b', { weight: 2 })], rows), [6, 11, 10, 11, 14, null]);
  const gated = [own('a'), own('b', { when: 'outcome == 0' })];
  assert.deepEqual(await totals(gated, rows), [3, 1, 5, 1, 7, 1]);
});

test("an episode in which a tool's server failed has no scores, and one whose own call failed has", async () => {
  const rows = [true, undefined].map((outage) => ({
    a: 0,
    turns: [{ calls: [{ name: 'search', failed: true, outage }] }],
  }));
  const [spoiled, wrong] = await mix([own('a')], rows);
  assert.deepEqual([spoiled.reward, spoiled.outcome, wrong.reward], [null, null, 0]);
  assert.match(spoiled.scores.a.reason, /the server of the tool "search" gave no answer/);
});

test("rewards that return nothing for each other's tasks, as in TRL, are each the main reward of their own", async () => {
  const rows = [{ a: 1 }, { a: 0 }, { b: 0 }, { b: 1 }].map((row, at) => ({ ...row, group: at >> 1, c: 0.25 }));
  const file = join(
    scratch({
      'r.mjs': `const of = (name) => (all) => all.map(({ problem }) => problem.columns[name] ?? null);
 export const [a, b] = [of('a'), of('b')];`,
    }),
    'r.mjs',
  );
  const shared = (name) => ({ type: 'module', name, source: `${file}:${name}`, workers: 1 });
  const results = await mix([shared('a'), shared('b'), own('c')], rows);
  assert.deepEqual(
    results.map(({ reward }) => reward),
    [1.25, 0.25, 0.25, 1.25],
  );
  assert.deepEqual(
    results.map(({ outcome }) => outcome),
    [1, 0, 0, 1],
  );
});

const functions = scratch({
  'r.py': 'def a(a, **_): return a\ndef b(b, **_): return b\n',
  'r.mjs': `const of = (name) => (all) => all.map(({ problem }) => problem.columns[name]);
 export const [a, b] = [of('a'), of('b')];`,
});
const pairIn = (type, file) =>
  ['a', 'b'].map((name) => ({ type, name, source: `${join(functions, file)}:${name}`, workers: 1 }));
const [ofA, ofB] = [rowsOf('a', [1, 0], () => ({ b: null })), rowsOf('b', [0, 1], () => ({ a: null, group: 1 }))];

test("Python's None leaves a row to another reward, as null does", needsPython(), async () => {
  assert.deepEqual(await totals(pairIn('python', 'r.py'), [...ofA, ...ofB]), [1, 0, 0, 1]);
});

test("a batch of only the second reward's rows is trained on once it is known to be no side reward", async () => {
  const [a, b] = pairIn('module', 'r.mjs');
  const [[first], [later]] = [await mix([a, b], ofB), await mix([a, b], ofB, {}, ofA)];
  assert.deepEqual(
    [first.reward, first.scores.a.skipped, later.reward, later.scores.a.skipped],
    [null, undefined, 0, true],
  );
  assert.deepEqual(await totals([a, b], ofB, {}, [{ a: 1, b: 1 }]), [null, null]);
  assert.deepEqual(await totals([a, column('b')], ofB), [null, null]);
  assert.deepEqual(await totals([a, b], [{ a: { value: null, reason: 'timed out' }, b: 1 }]), [null]);
});
