import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { hashWithImports } from '../../../../dist/inputs/modules.js';
import { RewardSet } from '../../../../dist/parts/shared/mixture/reward-set.js';
import { loadRecipe, reloadRecipe } from '../../../../dist/recipe/load.js';
import { requestedRewards } from '../../../../dist/score/rewards.js';
import { needsPython } from '../../../support/needs.js';
import { scratch } from '../../../support/scratch.js';
import { completions, create, score, scoreWith, userError, values } from '../../reward/support.js';

const folder = scratch({
  'forms.py': `import json
def seen(prompts, completions, answer, parsed_gold, solution=None, **kwargs):
    shown = [prompts[0][-1]["content"], completions[0][0]["content"], answer[0], parsed_gold[0], solution, prompts[0]]
    return [{"value": 0, "reason": json.dumps(shown)}]
def text(completions, **kwargs):
    return [type(one) is str and type(prompt) is str for one, prompt in zip(completions, kwargs["prompts"])]
def both(solution_str, ground_truth):
    return {"score": 0.5, "value": 7}
def both_trl(completions):
    return [{"score": 0.5, "value": 7}]
def hide(function):
    return lambda *args, **kwargs: function(*args, **kwargs)
@hide
def compute_score_hidden(data_source, solution_str, ground_truth, extra_info=None):
    return 3 / len(solution_str)
unknown = compute_score_hidden
def single(*args, **kwargs):
    return 1
hidden_trl = hide(text)
async def compute_score(data_source, solution_str, ground_truth, extra_info=None, **kwargs):
    shown = json.dumps([data_source, ground_truth, extra_info])
    return {"score": 2 * (solution_str == ground_truth), "acc": solution_str == ground_truth, "pred": shown}
def batch(data_sources, solution_strs, ground_truths, extra_infos):
    return [len(solution_strs) * (reply == gold) for reply, gold in zip(solution_strs, ground_truths)]
def pair(model_output, ground_truth, method="strict"):
    return model_output == ground_truth, "details"
def logs(completions, log_metric, ground_truth):
    log_metric("size", len(completions))
    return [0] * len(completions)
`,
  'pkg/__init__.py': 'from .deep.relative import pay as exported\n',
  'pkg/rate.py': 'RATE = 3\n',
  'pkg/deep/__init__.py': '',
  'pkg/deep/relative.py': 'from ..rate import RATE\ndef pay(completions): return [RATE]\n',
  'pkg/deep/absolute.py':
    'from pkg.rate import RATE\nfrom sibling import MORE\ndef pay(completions): return [RATE + MORE]\n',
  'pkg/deep/sibling.py': 'MORE = 1\n',
  'heavy/__init__.py': 'import not_installed_anywhere\n',
  'heavy/alone.py': 'def pay(completions): return [5]\n',
  'json/rate.py': 'RATE = 6\n',
  'json/loose.py': 'from .rate import RATE\ndef pay(completions): return [RATE]\n',
  'site-packages/library/__init__.py': 'from .inner import pay\n',
  'site-packages/library/inner.py': 'def pay(completions): return [7]\n',
  'other.py': '',
});
const source = (name) => ({ source: join(folder, name) });

describe('python rewards of other shapes', needsPython(), () => {
  test('a built-in dataset has its gold in answer, and a file keeps its columns', async (t) => {
    const reward = await create(t, 'python', { ...source('forms.py:seen'), chat: 'always' });
    const seen = async (row, context) => JSON.parse((await score(reward, [row], context))[0].reason);
    const working = '40 * 27\n#### 1,080';
    const row = { text: '', answer: '1,080', columns: { answer: working } };
    const why = [{ role: 'user', content: 'Why?' }];
    const builtIn = ['Why?', '', '1080', '1080', [working], why];
    assert.deepEqual(await seen(row, { task: { name: 'gsm8k' } }), builtIn);
    const dataset = { mix: { sums: { source: 'gsm8k' } } };
    assert.deepEqual(await seen({ ...row, facts: { dataset: 'sums' } }, { dataset }), builtIn);
    assert.deepEqual(await seen(row, { task: { name: '/data/gsm8k' } }), ['Why?', '', working, '1,080', null, why]);

    const call = { role: 'assistant', content: '', reasoning_content: 'Hm', tool_calls: [{ type: 'function' }] };
    const asked = { role: 'user', content: 'Go' };
    const [last, reply, , , , prompt] = await seen({
      ...row,
      text: 'a',
      prompt: [{ ...asked, variables: {} }, call, asked],
    });
    assert.deepEqual([last, reply, prompt], ['Go', 'a', [asked, call, asked]]);
  });

  const scores = (t, name, texts = ['ab']) => scoreWith(t, 'python', source(`forms.py:${name}`), texts);

  test('text is a plain str, and to read it as messages says how to get them', async (t) => {
    assert.deepEqual(values(await scores(t, 'text')), [1]);
    const [{ value, reason }] = await scores(t, 'seen', [{ text: 'ab', answer: '1' }]);
    assert.equal(value, null);
    assert.match(reason, /^forms.py:3: TypeError: .*"chat: always".*dataset.system$/);
  });

  test("of a score and a value, verl's form pays the score", async (t) => {
    const [verl] = await scores(t, 'both');
    assert.deepEqual([verl.value, verl.metrics], [0.5, { value: 7 }]);
    assert.deepEqual(values(await scores(t, 'both_trl')), [7]);
  });

  test('hidden parameters leave the form to the name, and a failure says which it was', async (t) => {
    const [paid, failed] = await scores(t, 'compute_score_hidden', ['ab', '']);
    assert.equal(paid.value, 1.5);
    assert.match(failed.reason, /ZeroDivisionError.*hides its parameters.*as verl does/);
    assert.deepEqual(values(await scores(t, 'hidden_trl')), [1]);
    const asTrl = /hides its parameters.*as TRL does.*name it compute_score/;
    assert.match((await scores(t, 'unknown'))[0].reason, asTrl);
    await assert.rejects(scores(t, 'single'), userError(asTrl));
  });

  test("verl's three signatures, and metrics", async (t) => {
    const own = { data_source: 'qa', reward_model: { ground_truth: { target: ['x'] } }, extra_info: { index: 4 } };
    const rows = [
      { text: '5', answer: '5', prompt: [{ role: 'user', content: 'Go' }] },
      { text: 'x', answer: 'x', columns: { ...own, ground_truth: 'y' } },
    ];
    const flags = ['compute_score', 'batch', 'pair', 'logs'].map((name) => join(folder, `forms.py:${name}`));
    const { rewards, mixer } = await requestedRewards({ reward: flags });
    const set = await RewardSet.open(rewards, mixer, { seed: 1, warn() {} });
    t.after(() => set.close());
    const logged = {};
    const context = { step: 1, task: { name: 'gsm8k' }, log: (name, value) => (logged[name] = value) };
    const [first, second] = (await set.score(completions(rows), context)).map(({ scores }) => scores);
    assert.deepEqual([first, second].map(Object.values).map(values), [
      [2, 2, 1, 0],
      [0, 0, 0, 0],
    ]);
    assert.deepEqual(JSON.parse(first.compute_score.extracted).slice(0, 2), ['openai/gsm8k', '5']);
    assert.deepEqual(JSON.parse(second.compute_score.extracted), ['qa', { target: ['x'] }, { index: 4 }]);
    assert.deepEqual([logged['compute_score/acc'], logged['logs/size']], [0.5, 2]);
  });

  test('files in packages and modules load, and what they import is an input', async (t) => {
    process.env.PYTHONPATH = join(folder, 'site-packages');
    t.after(() => delete process.env.PYTHONPATH);
    const cases = [
      ['pkg/deep/relative.py', 3, '../rate.py'],
      ['pkg/deep/absolute.py', 4, '../rate.py'],
      ['pkg.deep.relative', 3, '../rate.py'],
      ['heavy/alone.py', 5, 'alone.py'],
      ['json/loose.py', 6, 'rate.py'],
      ['library', 7, 'inner.py'],
    ];
    for (const [path, pay, input] of cases) {
      assert.deepEqual(values(await scoreWith(t, 'python', source(`${path}:pay`), [''])), [pay], path);
      assert.ok(input in (await hashWithImports(join(folder, path))), path);
    }
    await assert.rejects(create(t, 'python', source('pkg.absent:pay')), userError(/No module named 'pkg.absent'/));
  });
});

describe('the names of functions', () => {
  const python = (text, more = '') => `{type: python, source: "${text}"${more}}`;
  let count = 0;
  const write = (base, rewards) => {
    const file = join(folder, `${count++}.yaml`);
    writeFileSync(file, `extends: ${base}\nrewards: [${rewards.join(', ')}]\n`);
    return file;
  };
  const rewardsOf = async (recipe, set) => (await loadRecipe({ recipe, set })).recipe.rewards.slice(1);

  test('each is named after its function, and apart from every other', async () => {
    const sources = ['forms.py:units', 'forms.py:pay', 'pkg.rate:pay', 'other.py:math', 'other.py:reward', 'other.py'];
    const { recipe } = await loadRecipe({
      recipe: write(
        'lab',
        [...sources, 'forms.py:pay'].map((one) => python(one)),
      ),
    });
    const names = ['math', 'units', 'forms_pay', 'rate_pay', 'other_math', 'other_reward', 'python', 'forms_pay_2'];
    assert.deepEqual(
      recipe.rewards.map(({ name }) => name),
      names,
    );
    recipe.rewards = recipe.rewards.slice(0, 4);
    recipe.rewards[1].name = 'python';
    assert.deepEqual((await reloadRecipe(recipe, 'stored')).recipe.rewards, recipe.rewards);
  });

  test('a later layer finds it by its function or its type, and may not be ambiguous', async () => {
    const base = write('lab', [python('forms.py:units')]);
    for (const entry of [
      '{name: units, weight: 3}',
      '{type: python, weight: 3}',
      python('forms.py:units', ', weight: 3'),
    ])
      assert.deepEqual(
        (await rewardsOf(write(base, [entry]))).map(({ name, weight }) => [name, weight]),
        [['units', 3]],
      );
    for (const name of ['units', 'python'])
      assert.equal((await rewardsOf(base, [`rewards.${name}.weight=2`]))[0].weight, 2);
    await assert.rejects(
      rewardsOf(write(base, [python('other.py:pay')])),
      userError(/To replace it, add "name: units"/),
    );
    assert.equal((await rewardsOf(write(base, [python('other.py:pay', ', name: units')]))).length, 1);
  });
});
