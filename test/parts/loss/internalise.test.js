import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CHECKERS } from '../../../dist/data/checkers.js';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { chatServer, episode } from '../../support/methods/search-examples.js';
import { assertClose } from '../../support/numbers.js';
import { contextOf, evaluate, exampleOf, partOf } from '../parts.js';

async function internalised(spec, episodes) {
  const loss = await partOf('loss', { type: 'internalise', ...spec });
  const task = { check: CHECKERS.qa };
  loss.preflight({ episodes: true, task, tokenizer: byteTokenizer, contextLength: 256, rollout: { max_tokens: 90 } });
  const term = await loss.prepare(
    episodes.map((one) => exampleOf(one)),
    contextOf(),
  );
  return { term, texts: term.examples.map(({ tokens }) => byteTokenizer.decode(tokens.slice(0, -1))) };
}

test('internalise imitates right episodes with their results in place of their calls, at a weight of 0.1', async () => {
  const right = (searches) => ({ ...episode(searches), outcome: 1 });
  const episodes = [
    right(['a', 'a', 'b']),
    right([]),
    { ...episode(['a'], 'Rome'), outcome: 0 },
    right(['c'.repeat(90)]),
  ];
  const { term, texts } = await internalised({}, episodes);
  assert.deepEqual(texts, ['<internal>A</internal>\n<internal>B</internal>\n<answer>Paris</answer>']);
  const outputs = term.examples.map(({ tokens }) => ({ logProbs: Float64Array.from(tokens, () => -2) }));
  assertClose(evaluate(term, outputs).value, 0.2, 1e-6);
});

test("internalise keeps a rewriter's version only if it has the answer and no call", async (t) => {
  const versions = {
    A: 'I recall. <answer>Paris</answer>',
    B: '<answer>Rome</answer>',
    C: '<search>q</search><answer>Paris</answer>',
  };
  const url = await chatServer(t, (prompt) => versions[/<observation>(\w)/.exec(prompt)[1]]);
  const { texts } = await internalised(
    { server: { url } },
    [...'abc'].map((letter) => ({ ...episode([letter]), outcome: 1 })),
  );
  assert.deepEqual(texts, [versions.A]);
});
