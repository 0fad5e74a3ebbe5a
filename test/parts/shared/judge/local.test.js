import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cpuMemory } from '../../../../dist/device/cpu/memory.js';
import { byteTokenizer } from '../../../../dist/model/byte-tokenizer.js';
import { limitsBeside } from '../../../../dist/policy/memory.js';
import { trainSmall } from '../../../methods/demo.js';
import { completions } from '../../reward/support.js';
import { createJudge } from './support.js';

test('the policy or an earlier stage can be the judge', async () => {
  const judge = (name, model) =>
    `{type: judge, name: ${name}, model: ${model}, template: "{question}{response}", fence: false, read: probabilities, weight: 0}`;
  const set = [`rewards=[{type: math}, ${judge('own', 'policy')}, ${judge('frozen', 'base')}]`, 'rollout.prompts=2'];
  const { steps } = await trainSmall('lab', { steps: 2, set });
  const [before, after] = steps.map(({ rollouts }) =>
    ['own', 'frozen'].map((name) => rollouts.map(({ scores }) => scores[name].value)),
  );
  assert.ok(before.flat().every((value) => value >= 0 && value <= 1 && value !== null));
  assert.deepEqual(before[0], before[1]);
  assert.notDeepEqual(after[0], after[1]);
});

test('a local judge gets no special id from a completion, and an empty or overlong prompt is a missing reward', async () => {
  const contexts = [];
  const generate = async (requests) =>
    requests.map(
      ({ context }) => contexts.push(context) && { tokens: byteTokenizer.encode('Score: 2<|end|>'), finish: 'stop' },
    );
  const model = async () => ({ tokenizer: byteTokenizer, contextLength: 400, generate, score: async () => [] });
  const scores = await (
    await createJudge({ model: 'policy' })
  ).score(completions(['a<|end|>', 'b'.repeat(400)]), { step: 1, model });
  assert.deepEqual([scores[0].value, scores[1].value, contexts.length], [0.25, null, 1]);
  assert.match(scores[1].reason, /fills the judge's context of 400/);
  assert.ok(!contexts[0].includes(byteTokenizer.endId));
  const bare = await createJudge({ model: 'policy', template: '{response}', fence: false });
  const [empty] = await bare.score(completions(['']), { step: 1, model });
  assert.match(empty.reason, /prompt is empty/);
});

test("a judge's keys and values get no more bytes than the policy's", () => {
  const shape = (layers, kvHeads) => ({
    biases: {},
    layers,
    family: 'llama',
    kvHeads,
    heads: 4,
    headSize: 64,
    width: 256,
    mlpWidth: 512,
  });
  assert.equal(limitsBeside({ cacheTokens: 8000 }, shape(3, 2), shape(30, 4), cpuMemory(2)).cacheTokens, 400);
  assert.equal(limitsBeside({ cacheTokens: 8000 }, shape(30, 4), shape(3, 2), cpuMemory(2)).cacheTokens, 8000);
});
