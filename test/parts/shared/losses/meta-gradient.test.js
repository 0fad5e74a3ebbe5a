import { test } from 'node:test';
import { byteTokenizer } from '../../../../dist/model/byte-tokenizer.js';
import { inaccuracy } from '../../../../dist/parts/shared/losses/meta-gradient.js';
import { assertClose } from '../../../support/numbers.js';
import { logs } from '../../loss/support.js';
import { contextOf, evaluate } from '../../parts.js';

test('held-out accuracy is differentiated as a policy gradient against the mean of each group', async () => {
  const generate = async () =>
    [...'abbbaaaa'].map((text) => ({ tokens: byteTokenizer.encode(text), finish: 'length' }));
  const context = contextOf({
    task: { check: (text) => ({ correct: text === 'a' }) },
    models: { policy: { generate } },
  });
  const settings = { group: 4, max_tokens: 1, max_prompt_tokens: 4 };
  const { term } = await inaccuracy([{ prompt: 'A' }, { prompt: 'too long' }, { prompt: 'B' }], settings, 1, context);
  const slopes = evaluate(term, Array(8).fill({ logProbs: logs(0.5) })).gradients.map(
    ({ logProbs }) => 8 * logProbs[0],
  );
  assertClose(slopes, [-0.75, 0.25, 0.25, 0.25, 0, 0, 0, 0], 1e-7);
});
