import assert from 'node:assert/strict';
import { test } from 'node:test';
import { episode } from '../../support/methods/search-examples.js';
import { partOf } from '../parts.js';
import { assertPays } from './pays.js';

test("an episode's form", async () => {
  const [plain, thinking] = await Promise.all(
    ['episode', 'think-episode'].map((style) => partOf('reward', { type: 'format', style })),
  );
  const good = episode(['a']);
  const saying = (text) => ({ ...good, text });
  for (const [one, expected] of [
    [good, [1, 0]],
    [saying(`<think>a</think>${good.text.replace('\n', '\n<think>b</think>')}`), [1, 1]],
    [saying(`<think> </think>${good.text}`), [1, 0]],
    [episode([{ failed: true }]), [0, 0]],
    [{ ...good, turns: good.turns.map((turn) => ({ ...turn, warning: true })) }, [0, 0]],
    [saying(`<information>x</information>${good.text}`), [0, 0]],
    [saying(`<search>${good.text}`), [0, 0]],
    [saying(`<think>${good.text.replace('\n', '</think>')}`), [0, 0]],
    [saying(`${good.text} more`), [0, 0]],
    [saying('<search>q</search>'), [0, 0]],
  ])
    assert.deepEqual(
      await Promise.all([plain, thinking].map(async (part) => (await part.score([one], {}))[0].value)),
      expected,
      one.text,
    );
});

test('format pays for each of its styles', async (t) => {
  await assertPays(t, 'format', {}, {}, [
    ['\\boxed{4}', 1],
    ['1+3=4\nA:4', 1],
    ['#### 4', 1],
    ['Maybe 4', 0],
    ['<think>\\boxed{4}', 0],
  ]);
  await assertPays(t, 'format', {}, { answer: '1,200' }, [
    ['\\boxed{12} \\boxed{13}', 0],
    ['#### 12\nThe answer is 13.', 0],
    ['\\boxed{0.5}, that is \\boxed{\\frac12}', 1],
  ]);
  await assertPays(t, 'format', {}, { answer: '1, -2' }, [
    ['\\boxed{12} and \\boxed{13}', 1],
    ['\\boxed{1} \\boxed{-2} \\boxed{3}', 0],
  ]);
  await assertPays(t, 'format', { style: 'boxed' }, {}, [
    ['\\boxed{\\frac{1}{2}}.', 1],
    ['\\boxed{\\frac{1}{2}', 0],
    ['\\boxed{ }', 0],
    ['<think>\\boxed{4}</think>#### 4', 0],
  ]);
  await assertPays(t, 'format', { style: 'answer' }, {}, [
    ['Easy. <answer>4</answer>\n', 1],
    ['<answer>4</answer><answer>5</answer>', 0],
    ['<answer>4</answer> or 5', 0],
  ]);
  await assertPays(t, 'format', { style: 'think' }, {}, [
    ['<think>\nhm\n</think>\n4', 1],
    ['<think></think>4', 0],
    ['<think>hm</think>', 0],
    ['So <think>hm</think>4', 0],
    ['<think>hm</think>4</think>4', 0],
  ]);
  await assertPays(t, 'format', { style: 'think-answer' }, {}, [
    ['<think>hm</think>\n<answer>4</answer>', 1],
    ['<think>hm</think> so <answer>4</answer>', 0],
    ['<answer>4</answer>', 0],
  ]);
});
