import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { withCritiques } from '../../dist/parts/shared/scorer/critique.js';
import { mean } from '../../dist/util/numbers.js';
import { contextOf, evaluate, partOf } from '../parts/parts.js';
import {
  BRIEFLY_TAUGHT,
  critic,
  FEW,
  named,
  recipeWith,
  replyOf,
  said,
  textOf,
} from '../support/methods/trained-judges.js';
import { assertClose } from '../support/numbers.js';
import { demoOf, trainSmall } from './demo.js';

test("cloud's loss adds 1.25 of the critiques' cross-entropy to the pair's, and reads the head after the critique", async () => {
  const written = [said('ok'), { tokens: byteTokenizer.encode('bad'), finish: 'length' }];
  const writer = { contextLength: 12, generate: async () => written };
  const encoded = await withCritiques(critic, writer, ['yes', 'no'].map(replyOf), { temperature: 0 });
  const end = byteTokenizer.endId;
  assert.deepEqual(
    encoded.map(({ context, tokens, places }) => [textOf(context), tokens.slice(0, places[0])]),
    [
      ['Qyes#', [111, 107, end]],
      ['Qno#', [98, 97, 100, end]],
    ],
  );

  const examples = encoded.map((one) => ({
    ...one,
    ...replyOf(''),
    group: 0,
    mask: new Uint8Array(one.tokens.length).fill(1, 0, -1),
  }));
  const current = examples.map(({ tokens }, at) => ({
    logProbs: Float32Array.from(tokens, (_, token) => (token === tokens.length - 1 ? -99 : -2)),
    values: Float32Array.from(tokens, (_, token) => (token === tokens.length - 1 ? 1 - at : 99)),
  }));
  let total = 0;
  for (const spec of named((await recipeWith('cloud')).stages, 'critiquing').losses) {
    const loss = await partOf('loss', spec);
    await loss.preflight({ scorerOf: () => critic.scorer, compares: true, problems: [] });
    total += evaluate(await loss.prepare(examples, contextOf({ current, models: { policy: critic } })), current).value;
  }
  assertClose(total, 2.8133, 1e-4);
});

test('cloud pays the score that follows its own critique of each rollout', async () => {
  const set = [
    ...BRIEFLY_TAUGHT,
    FEW,
    'stages.critic.train.steps=1',
    'stages.critiquing.train={steps: 10, batch: 4, lr: 1.0e-3}',
    'stages.critiquing.eval.limit=2',
  ];
  const [{ rollouts }] = (await trainSmall(demoOf('cloud'), { with: ['cloud'], steps: 1, set })).steps;
  for (const { reward, scores } of rollouts) assert.equal(reward, scores.quality.value);
  assert.ok(rollouts.filter(({ scores }) => /^\d+-\d=[^]*\[\[\w\]\]$/.test(scores.quality.reason)).length > 16);
  const meanOf = (works) =>
    mean(rollouts.filter(({ text }) => text.includes('=') === works).map(({ reward }) => reward));
  assert.ok(meanOf(true) > meanOf(false), `${meanOf(true)} and ${meanOf(false)}`);
});
