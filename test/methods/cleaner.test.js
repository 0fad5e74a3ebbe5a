import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../dist/model/byte-tokenizer.js';
import { similarity } from '../../dist/util/similarity.js';
import { codeIn } from '../support/methods/code.js';
import { assertClose } from '../support/numbers.js';
import { demo } from './demo.js';

test("cleaner's similarity is difflib's", () => {
  assert.deepEqual([similarity('abcd', 'abce'), similarity('abcd', 'wxyz')], [0.75, 0]);
  assertClose(similarity('WIKIMEDIA', 'WIKIMANIA'), 14 / 18, 1e-12);
});

test('cleaner trains on episodes without their failed calls, and keeps the thought behind a slip', async () => {
  const { plain, changed } = await demo('cleaner', { steps: 1, set: ['rollout.prompts=8'] });
  const [{ groups, metrics }] = changed.steps;
  const kinds = [];
  for (const group of groups) {
    for (const rewritten of group.filter(({ sample }) => sample >= 8)) {
      const played = group.find(({ sample }) => sample === rewritten.sample - 8);
      assert.ok(played.advantage === null && rewritten.advantage !== null);
      const [failed, retry, ...rest] = played.turns;
      if (!failed.calls[0]?.failed || retry.calls[0]?.failed || rest.length !== 1) continue;
      const isSlip = similarity(codeIn(failed.text, 'run'), codeIn(retry.text, 'run')) >= 0.5;
      const thought = (isSlip ? failed : retry).text.split('<run>')[0];
      const expected = `${thought}<run>${codeIn(retry.text, 'run')}</run><r>${retry.observation}</r>${rest[0].text}`;
      assert.equal(byteTokenizer.decode(rewritten.tokens.slice(0, -1)), expected);
      assert.equal(rewritten.turns[1].start, expected.length - rest[0].text.length);
      if (failed.text[0] !== retry.text[0]) kinds.push(isSlip);
    }
  }
  assert.ok(kinds.includes(true) && kinds.includes(false));
  const kept = groups.flat().filter(({ advantage, turns }) => advantage !== null && turns[0].calls[0]?.failed);
  assert.ok(kept.length > 0, 'some episodes still teach recovery');
  assert.equal(metrics.failed_calls, plain.steps[0].metrics.failed_calls);
  assert.equal(metrics.logprob_gap, 0);
});
