import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { purify } from '../../../dist/parts/shared/generation/repair-calls.js';

test("purify mends a chat's JSON calls, and leaves a failure that took too many retries", () => {
  function rewritten(codes, patience) {
    const [turns, tokens] = [[], []];
    for (const [at, program] of [...codes, null].entries()) {
      const calls = program ? [{ name: 'python', arguments: { code: program }, failed: at < codes.length - 1 }] : [];
      const text = program ? `é${at}<tool_call>${program}</tool_call>` : 'done';
      const start = tokens.length;
      turns.push({ start, end: tokens.push(...byteTokenizer.encode(text)), text, calls });
      if (program) tokens.push(...byteTokenizer.encode(calls[0].failed ? '[error]' : '[ok]'));
    }
    const { rollout } = purify({ context: [], tokens, turns }, { patience, threshold: 0.5 }, byteTokenizer);
    const own = byteTokenizer.decode(rollout.tokens.filter((_, at) => rollout.written[at]));
    assert.equal(own, rollout.text.replaceAll('\n', ''));
    return byteTokenizer.decode(rollout.tokens);
  }
  assert.equal(rewritten(['abcd', 'q', 'abce'], 2), 'é0<tool_call>abce</tool_call>[ok]done');
  assert.equal(rewritten(['abcd', 'wxyz'], 2), 'é1<tool_call>wxyz</tool_call>[ok]done');
  assert.equal(rewritten(['abcd', 'q', 'abce'], 1).match(/error/g).length, 2);
});
