import assert from 'node:assert/strict';
import { test } from 'node:test';
import { combine } from '../../../../dist/parts/shared/losses/combine.js';
import { alignment } from '../../../../dist/parts/shared/losses/meta-gradient.js';
import { weightedLikelihood } from '../../../../dist/parts/shared/losses/objectives.js';
import { sum } from '../../../../dist/util/numbers.js';
import { Random } from '../../../../dist/util/random.js';
import { sampleBatch, smallModel, tensorsOf } from '../../../support/models.js';
import { assertClose } from '../../../support/numbers.js';

const random = new Random('losses');

test("on a model, a combined gradient is the sum of its terms', and norms give their dot product", async () => {
  const model = await smallModel({ limits: { microBatch: 64 } });
  const batch = sampleBatch();
  const [first, second] = [
    [batch.slice(0, 8), 100],
    [batch.slice(5), -0.3],
  ].map(([examples, factor]) => {
    const weights = examples.map(({ tokens }) => tokens.map(() => random.uniform()));
    return { examples, factor, term: { touches: () => true, objective: weightedLikelihood(weights) } };
  });
  async function gradientOf(sequences, objective, factor = 1) {
    await model.accumulateGradients(sequences, objective, { temperature: 1 });
    const gradient = [...(await tensorsOf(model, 'gradient')).values()].flatMap((values) => [...values]);
    model.zeroGradients();
    return gradient.map((value) => factor * value);
  }
  const a = await gradientOf(first.examples, first.term.objective, first.factor);
  const b = await gradientOf(second.examples, second.term.objective, second.factor);
  const dot = (x, y) => sum(x.map((value, at) => value * y[at]));
  const { sequences, objective } = combine([first, second]);
  assert.equal(sequences.length, batch.length);
  const error = (await gradientOf(sequences, objective)).map((value, at) => value - a[at] - b[at]);
  assert.ok(dot(error, error) < 1e-6 * dot(b, b));
  const found = await alignment(model, [first], [second], 1);
  assertClose([found.dot / dot(a, b), found.cosine], [1, dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b))], 1e-4);
});
