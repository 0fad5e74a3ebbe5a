import { test } from 'node:test';
import { range } from '../../dist/util/collections.js';
import { Random } from '../../dist/util/random.js';
import { modelOf, pairs, prepared } from './loss/scorer-losses.js';
import { assertDifferentiates } from './parts.js';

test('every loss has the gradient that finite differences give', async () => {
  const random = new Random('scores');
  const scores = range(6).map(() => range(4).map(() => random.normal()));
  const teacher = modelOf(Object.fromEntries(range(6).map((at) => [at, [random.normal()]])));
  const reference = {
    score: async (all) => all.map(({ tokens }) => ({ logProbs: Float32Array.from(tokens, () => -1) })),
  };
  const common = {
    heads: ['score', 'spread'],
    members: 2,
    lengths: [1, 3, 2, 1, 3, 1],
    models: { teacher, reference },
  };
  const labels = [0, 1, 0.3, null, 1, 0];
  for (const [spec, own, key = 'values'] of [
    [{ ...pairs, heads: common.heads, label_smoothing: 0.1, center: 0.2, shrink: 0.3, share: 0.7, weight: 2 }],
    [{ ...pairs, teacher: 'teacher', strength_margin: 1 }],
    [{ type: 'length-correlation', head: 'spread', of_sum: true, weight: 2 }],
    [{ type: 'gaussian-score', teacher: 'teacher', share: 0.7 }],
    [{ type: 'score-label', wrong_weight: 0.5, share: 0.7 }, { labels }],
    [{ type: 'score-label', objective: 'squared', head: 'spread' }, { labels }],
    ...['sigmoid', 'sft', 'pair', 'dpo'].map((objective) => [
      { type: 'reply-likelihood', objective, beta: 0.5 },
      { logProbs: [-3, -1, -2, -4, -1, -2] },
      'logProbs',
    ]),
  ]) {
    const { termAt, outputs } = await prepared(spec, scores, { ...common, ...own });
    await assertDifferentiates(termAt, outputs, key);
  }
});
