import assert from 'node:assert/strict';
import { test } from 'node:test';
import { byteTokenizer } from '../../../dist/model/byte-tokenizer.js';
import { weightedLikelihood } from '../../../dist/parts/shared/losses/objectives.js';
import { sum } from '../../../dist/util/numbers.js';
import { Random } from '../../../dist/util/random.js';
import { assertClose } from '../../support/numbers.js';
import { assertDifferentiates, contextOf, evaluate, exampleOf, partOf, rolloutOf } from '../parts.js';
import { logs, outputsFrom, RAGGED } from './support.js';

const random = new Random('losses');
const randomOutputs = outputsFrom(random);

async function imitation(options) {
  const loss = await partOf('loss', { type: 'imitation', weight: 0.5, complement: true, ...options });
  const rollout = { prompts: 1, group: 2, max_tokens: 8 };
  // With no validation problems, which the meta-gradient must not read.
  const [task, problems] = [{}, [RAGGED[0].rollout.problem, { id: 'other', prompt: 'V?', completion: 'no' }]];
  loss.preflight({ task, problems, tokenizer: byteTokenizer, contextLength: 64, rollout });
  return { loss, task };
}

test("imitation: one reference solution for each group, the others' share, and finite differences", async () => {
  const { loss } = await imitation({ weight: 0.8 });
  const term = await loss.prepare(RAGGED, contextOf());
  assert.deepEqual(
    term.examples.map(({ tokens }) => tokens),
    Array(2).fill([121, 101, 115, byteTokenizer.endId]),
  );
  assertClose(term.othersFactor, 0.2, 1e-12);
  assertClose(evaluate(term, Array(2).fill({ logProbs: logs(0.5, 0.5, 0.5, 0.5) })).value, 0.8 * Math.LN2, 1e-7);
  await assertDifferentiates(() => term, randomOutputs(term.examples), 'logProbs');
});

test('imitation: entropy below the target raises the weight, up to its limit', async () => {
  const lesson = { minibatches: [[exampleOf(rolloutOf(1, 2, { entropies: [0.5, 0.7] }))]] };
  for (const [rate, expected] of [
    [5e-4, 0.5002],
    [10, 0.95],
  ]) {
    const { loss } = await imitation({ adapt: { target_entropy: 1, entropy_rate: rate, meta_rate: 0 } });
    loss.learn(lesson, contextOf());
    assertClose(0.5 + loss.state.shift, expected, 1e-12);
  }
});

test('imitation: where imitating helps held-out problems more than RL does, the meta-gradient raises the weight', async () => {
  // The gradient of -log p for the held-out solution (so grad U is (1, 0)), the training solution and the rollout.
  const directions = { 110: [-1, 0], 121: [-2, 0], 65: [0, 1] };
  async function measureGradient(sequences, objective) {
    const outputs = sequences.map(({ tokens }) => ({ logProbs: new Float32Array(tokens.length) }));
    const weights = evaluate({ touches: () => true, objective }, outputs).gradients.map((own) => -sum(own.logProbs));
    const along = (axis) => sum(sequences.map(({ tokens }, index) => weights[index] * directions[tokens[0]][axis]));
    return { gradNorm: Math.hypot(along(0), along(1)) };
  }
  const examples = [exampleOf(rolloutOf(1, 1))];
  const others = async () => [
    { examples, factor: 1, term: { touches: () => true, objective: weightedLikelihood([[1]]) } },
  ];
  for (const [cosine, expected] of [
    [false, 0.2],
    [true, 2 / Math.sqrt(5)],
  ]) {
    const { loss, task } = await imitation({ adapt: { utility: 'likelihood', every: 1, meta_rate: 0.1, cosine } });
    const context = contextOf({ task, models: { policy: { measureGradient } }, update: { lr: 0.1, others } });
    await loss.prepare(examples, context);
    loss.learn({ minibatches: [examples] }, context);
    assertClose([context.logged['imitation/meta_gradient'], loss.state.shift], [expected, 0.1 * expected], 1e-6);
  }
});
