import { test } from 'node:test';
import { score } from '../../../dist/index.js';
import { file } from '../../support/methods/weak-rewards.js';
import { assertClose } from '../../support/numbers.js';

test('phrases count once each, repetition costs, and they soften only a low score', async () => {
  const formula = 'if(row.judge < 0.5, min(1, row.judge + 0.1 * phrases), row.judge)';
  const { rows } = await score({
    subject: file('phrases.jsonl'),
    reward: ['phrases', `{type: formula, formula: "${formula}"}`],
  });
  // The third has 10 runs of 20 words, of which one kind repeats.
  [0.25, 0.25, 0.15].forEach((value, at) => assertClose(rows[at].rewards.phrases, value, 1e-12));
  [0.325, 0.6].forEach((value, at) => assertClose(rows[at].rewards.formula, value, 1e-12));
});
