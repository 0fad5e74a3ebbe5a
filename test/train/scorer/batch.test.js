import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { examplesOf } from '../../support/methods/reward-models.js';

const slipped = { id: '1', prompt: '47+5-9?', answer: '43', completion: '47+5=52\n52-9=44\nA:44', columns: {} };

test("the lab's PRM trains on a completion's steps, and on near misses of each", async () => {
  const [whole, ...variants] = await examplesOf({ recipe: 'lab-prm', set: ['stages.prm.labels.variants=6'] }, [
    slipped,
  ]);
  assert.deepEqual(
    [whole.labels, whole.places],
    [
      [1, 0, 1],
      [8, 16, 21],
    ],
  );
  assert.equal(variants.length, 18);
  const right = variants.filter(({ labels }) => labels.at(-1) === 1);
  assert.deepEqual(
    right.map(({ text, labels }) => [text, labels]),
    [['47+5=52\n52-9=43\n', [null, 1]]],
  );
});

test('rollouts label a step by whether they reach the answer, or by how many do', async () => {
  // One in four continuations of the first step is right, and none of the second.
  const generate = async (requests) =>
    requests.map(({ context, maxTokens }, at) => {
      assert.ok(maxTokens >= 10);
      const text = at % 4 === 0 && !byteTokenizer.decode(context).includes('44') ? 'A:43' : 'A:44';
      return { tokens: [...byteTokenizer.encode(text), 256], logProbs: [], entropies: [], finish: 'stop' };
    });
  for (const [soft, expected] of [
    [false, [1, 0, 0]],
    [true, [0.25, 0, 0]],
  ]) {
    const set = [`stages.prm.labels={from: rollouts, rollouts: 4, soft: ${soft}}`, 'stages.prm.replies.max_tokens=10'];
    assert.deepEqual((await examplesOf({ recipe: 'lab-prm', set }, [slipped], { generate }))[0].labels, expected);
  }
});
