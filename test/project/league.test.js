// The logic of `npm run league`, with no training: its verdicts, its terms and its page.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { play } from '../../bench/league/matches.js';
import { methodsPage, readFamilies } from '../../bench/league/page.js';
import { verdictsOf } from '../../bench/league/verdicts.js';
import { builtInNames } from '../../dist/recipe/library.js';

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
  const text = methodsPage({ methods: { etr: result, 'no-such-overlay': result } });
  assert.match(
    text,
    /^\| \[etr\].* \| `lab` \| \+0\.500 \[\+0\.\d+, \+0\.\d+\] \| 1\.50× \| 3\.0× \+ 7 s \| \*\*better\*\* \|$/m,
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
