// The logic of `npm run league`, with no training: its verdicts, its terms, and the pages that show them.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { readFamilies } from '../../bench/league/families.js';
import { play } from '../../bench/league/matches.js';
import { verdictsOf } from '../../bench/league/verdicts.js';
import { resultsPage } from '../../bench/results/page.js';
import { readTables, recordTable } from '../../bench/results/tables.js';
import { builtInNames } from '../../dist/recipe/library.js';
import { methodsPage } from '../../scripts/methods-page.js';

const verdictsAt = (...pairs) =>
  Object.values(verdictsOf({ ...pairs.map(([p, difference]) => ({ test: { p, difference } })) }, 'test'));

test('verdicts allow for the number of comparisons', () => {
  assert.deepEqual(verdictsAt([0.04, 1]), ['better']);
  assert.deepEqual(verdictsAt([0.04, 1], [0.5, -1]), ['inconclusive', 'inconclusive']);
  // The limits are 0.0125, 0.025, 0.0375 and 0.05. The third p-value meets its own, which carries the two that do not.
  assert.deepEqual(verdictsAt([0.06, 1], [0.02, -1], [0.035, 1], [0.03, 1]), [
    'inconclusive',
    'worse',
    'better',
    'better',
  ]);
});

/** Stands in for training: a run with a method solves 15 of 20 problems and has a stage of its own, and one without solves 5. */
function cannedTrials() {
  const budgets = [];
  const measure = (_, { with: methods, set }, seeds) => {
    budgets.push(set.find((change) => change.startsWith('train.token_budget')).split('=')[1]);
    const [solved, length, seconds, stages] = methods.length > 0 ? [15, 30, 6, ['a', 'b']] : [5, 20, 2, ['a']];
    const held = { scores: Array.from({ length: 20 }, (_, at) => +(at < solved)), samples: 1, length };
    return seeds.map(() => ({ steps: 4, tokens: 1000, seconds, stages, start: 0.1, validation: held, test: held }));
  };
  return {
    budgets,
    measure,
    stageCost: (stage) => ({ a: { seconds: 50, tokens: 9 }, b: { seconds: 7, tokens: 500 } })[stage],
  };
}

const side = { recipe: 'lab', seeds: [1, 2, 3] };
const match = { name: 'etr', own: { ...side, with: ['etr'] }, baseline: side, tokens: 1000 };

test("a baseline may also generate what the method's own earlier stages did", async () => {
  const trials = cannedTrials();
  const { earlier } = await play(trials, match);
  assert.deepEqual(earlier, { seconds: 7, tokens: 500 });
  assert.deepEqual(trials.budgets, ['1000', '1000', '1500']);
});

test('the page shows a result against its baseline, and a method with none as not measured', async () => {
  const result = await play(cannedTrials(), match);
  const text = resultsPage({ methods: { etr: result, 'no-such-overlay': result } });
  assert.match(
    text,
    /^\| \[etr\].* \| `lab` \| \+0\.500 \[\+0\.\d+, \+0\.\d+\] \| \+0\.500 \| 4 \| 1\.50× \| 3\.0× \+ 7 s \| \*\*better\*\* \|$/m,
  );
  assert.match(text, /^\| \[oreal\].*\*\*not measured\*\* \|$/m);
  assert.match(text, /1 do better than their baseline, 0 do worse, and 0 are inconclusive\. Not measured: \d+/);
  assert.doesNotMatch(text, /no-such-overlay|undefined|NaN|\{\{/);
});

test('the families name only methods that exist, and each once', () => {
  const placed = readFamilies().flatMap(({ methods }) => Object.keys(methods));
  assert.deepEqual(
    placed.sort(),
    builtInNames('method').filter((name) => placed.includes(name)),
  );
});

test('the reference has one entry for each method', () => {
  assert.deepEqual(
    methodsPage()
      .match(/(?<=^### ).*/gm)
      .sort(),
    builtInNames('method').toSorted(),
  );
});

test('the page lacks no figure, and shows every recorded table', () => {
  assert.doesNotMatch(resultsPage(), /\*\*Not measured\.\*\*/);
  for (const name of Object.keys(readTables()))
    assert.ok(resultsPage({}, { [name]: [['a'], ['shown']] }).includes('| shown |'), name);
});

test("each study's table has the study's variants and columns", async () => {
  for (const study of ['credit', 'sampling', 'exploration']) {
    const { variants, columns } = await import(`../../bench/studies/${study}.js`);
    const [heading, ...rows] = readTables()[study];
    assert.deepEqual(heading.slice(1), Object.keys(columns));
    assert.deepEqual(rows.map(([name]) => name.replaceAll('`', '')).sort(), Object.keys(variants).sort());
  }
});

test('recording a table replaces it, and keeps the others', (t) => {
  const folder = mkdtempSync(join(tmpdir(), 'rlr-tables-'));
  t.after(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'tables.json');
  writeFileSync(file, JSON.stringify({ old: [['a'], ['1']], kept: [['b'], ['2']] }));
  recordTable('old', [['a'], ['"3"']], file);
  assert.deepEqual(readTables(file), { old: [['a'], ['"3"']], kept: [['b'], ['2']] });
});
