// Step scores from a user's own function, and from gold labels.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { byteTokenizer } from '../../../../dist/model/byte-tokenizer.js';
import { needsPython } from '../../../support/needs.js';
import { scratch } from '../../../support/scratch.js';
import { serve } from '../../../support/server.js';
import { contextOf } from '../../parts.js';
import { scoreWith } from '../../reward/support.js';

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
