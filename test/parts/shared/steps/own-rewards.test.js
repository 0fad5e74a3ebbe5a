// Step scores from a user's own function, and from gold labels.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { byteTokenizer } from '../../../../dist/model/byte-tokenizer.js';
import { contextOf, partOf } from '../../parts.js';
import { completions, scoreWith, userError } from '../../reward/support.js';
import { needsPython } from '../../../support/needs.js';
import { scratch } from '../../../support/scratch.js';
import { serve } from '../../../support/server.js';

// Each function scores the rows in turn: by length, with a value, with too few steps, with text, and as a whole.
const answers = ([{ steps }]) => [
  { steps: steps.map((step) => [...step].length) },
  { value: 7, steps: [true, null], before: 0.5 },
  { steps: [1] },
  { steps: [1, 'two'] },
  3,
];
const folder = scratch({
  'steps.mjs': `export default ${answers};`,
  'steps.py': `def steps(completion_steps, **kwargs):
    return [{"steps": [len(step) for step in completion_steps[0]]}, {"value": 7, "steps": (True, None), "before": 0.5},
            {"steps": [1]}, {"steps": [1, float("nan")]}, 3]`,
});
const text = '😀é\nb';
const rows = Array(5).fill({ text, tokens: [...byteTokenizer.encode(text), byteTokenizer.endId] });
const placed = (first, second) => [
  { characters: 4, tokens: 7, value: first },
  { characters: 5, tokens: 9, value: second },
];
const server = (t) =>
  serve(t, async (request, response) => response.end(JSON.stringify(answers((await json(request)).completions))));

for (const [type, optionsFor, needs] of [
  ['module', () => ({ source: join(folder, 'steps.mjs') }), {}],
  ['python', () => ({ source: join(folder, 'steps.py') }), needsPython()],
  ['http', async (t) => ({ url: await server(t) }), {}],
]) {
  test(
    `a ${type} reward is sent each step's text, and its step scores are placed among the tokens`,
    needs,
    async (t) => {
      const options = { ...(await optionsFor(t)), split: 'lines' };
      const [lengths, valued, short, wordy, whole] = await scoreWith(
        t,
        type,
        options,
        rows,
        contextOf({ rollout: {} }),
      );
      assert.deepEqual([lengths.value, lengths.steps], [2, placed(3, 1)]);
      assert.deepEqual(valued, { value: 7, steps: placed(1, null), before: 0.5 });
      for (const { value, reason } of [short, wordy]) {
        assert.equal(value, null);
        assert.match(reason, /a finite number or null for each of 2 steps/);
      }
      assert.deepEqual(whole, { value: 3 });
    },
  );
}

test('step-labels compares names and labels in order, and extra steps earn nothing', async () => {
  const reward = await partOf('reward', { type: 'step-labels', column: 'path' });
  const path = [{ name: 'Blinding', label: 'yes' }, ['Dropouts', 12]];
  const scoreOf = async (reply, gold = path) =>
    (await reward.score(completions([{ text: reply, columns: { path: gold } }]), {}))[0];
  const reply = 'Let me see\nblinding: Yes.\nDropouts = 13\n';
  const { value, steps } = await scoreOf(reply);
  assert.deepEqual([value, steps.map((step) => step.value)], [0.75, [null, 1, 0.5]]);
  assert.equal((await scoreOf(`${reply}Dropouts = 12\nBlinding: yes`)).value, 0.75);
  assert.equal((await scoreOf('Dropouts: 12\nBlinding: yes')).value, 0);
  assert.equal((await scoreOf('Blinding: yes')).value, 0.5);
  assert.equal((await scoreOf(reply, '["yes", 12]')).value, 0.5);
  for (const gold of [null, [], 'yes', [{ name: 'Blinding' }]])
    assert.equal((await scoreOf(reply, gold)).lacksGold, true);

  const setting = { problems: [{ columns: {} }], task: { name: 'mine' } };
  assert.throws(() => reward.preflight(setting), userError(/gold steps in the column "path", and mine has none/));
  await assert.rejects(partOf('reward', { type: 'step-labels', pattern: '(.*)' }), userError(/needs a group/));
});
