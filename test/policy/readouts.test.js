// What a model gives besides its tokens' log-probabilities: alternatives, hidden states and scalar values.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { range } from '../../dist/util/collections.js';
import { uniformAt } from '../../dist/util/random.js';
import { assertClose } from '../support/numbers.js';
import { ADAMW, linearObjective, sampleBatch, SMALL, smallModel, tensorsOf } from '../support/models.js';
import { dot, logSoftmax, randomFloats, rowsOf } from '../device/twins.js';

const batch = sampleBatch().slice(0, 6);
const READOUT = { temperature: 0.8, alternatives: 4, hidden: true };
const KEYS = ['logProbs', 'entropies', 'alternativeLogProbs', 'hidden', 'values'];

async function modelWithValues(limits) {
  const model = await smallModel({ limits, options: { values: 2 } });
  model.assembly.valueHead.load('value', (_, into) => into.set(randomFloats(into.length, 1)));
  return model;
}

/** A loss that is linear in every element of every output. */
function everyOutput({ sequence, token }, outputs, gradients) {
  let loss = 0;
  KEYS.forEach((key, kind) => {
    const width = (outputs[key]?.length ?? 0) / token.length;
    outputs[key]?.forEach((value, at) => {
      const own = Math.floor(at / width);
      gradients[key][at] = uniformAt(kind, sequence[own], token[own], at % width) - 0.5;
      loss += gradients[key][at] * value;
    });
  });
  return loss;
}

test('log-probabilities, alternatives and values all follow from the hidden state', async () => {
  const model = await modelWithValues({ microBatch: 30, largestMicroBatch: 30 });
  const weights = await tensorsOf(model, 'value');
  const [head, scalars] = ['lm_head.weight', 'score.weight'].map((name) => rowsOf(weights.get(name), SMALL.width));
  const given = { ...batch[1], alternatives: Int32Array.from(range(4 * batch[1].tokens.length), (at) => at * 5) };
  const sequences = [...batch, given];
  for (const [index, outputs] of (await model.score(sequences, READOUT)).entries()) {
    const { tokens, alternatives } = sequences[index];
    assert.equal(outputs.hidden.length, tokens.length * SMALL.width);
    rowsOf(outputs.hidden, SMALL.width).forEach((state, at) => {
      const logProbs = logSoftmax(head.map((row) => dot(row, state) / READOUT.temperature));
      const top = range(head.length).sort((a, b) => logProbs[b] - logProbs[a]);
      const ids = alternatives ? rowsOf(alternatives, 4)[at] : top.slice(0, 4);
      assertClose(outputs.logProbs[at], logProbs[tokens[at]], 1e-5);
      assert.deepEqual(rowsOf(outputs.alternativeIds, 4)[at], ids);
      assertClose(
        rowsOf(outputs.alternativeLogProbs, 4)[at],
        ids.map((id) => logProbs[id]),
        1e-5,
      );
      assertClose(
        rowsOf(outputs.values, 2)[at],
        scalars.map((row, own) => dot(row, state) + weights.get('score.bias')[own]),
        1e-5,
      );
    });
  }
});

for (const readout of [READOUT, { temperature: 1, valuesOnly: true }]) {
  test(`the gradient through ${Object.keys(readout).slice(1).join(' and ')} matches finite differences`, async () => {
    const model = await modelWithValues();
    // Fixed ids, so that a nudge cannot change which ones are read.
    const top = await model.score(batch, READOUT);
    const sequences = batch.map((sequence, at) => ({ ...sequence, alternatives: top[at].alternativeIds }));
    await model.accumulateGradients(sequences, everyOutput, readout);
    const [start, gradients] = [await tensorsOf(model, 'value'), await tensorsOf(model, 'gradient')];
    model.zeroGradients();
    for (const moved of ['model.layers.0.mlp.up_proj.weight', 'score.weight', 'score.bias']) {
      const direction = gradients.get(moved);
      const size = Math.sqrt(dot(direction, direction));
      const lossAt = async (distance) => {
        const nudged = (name) =>
          start.get(name).map((value, at) => value + (name === moved ? (distance * direction[at]) / size : 0));
        for (const weights of model.assembly.own) weights.load('value', ({ name }, into) => into.set(nudged(name)));
        return (await model.measureGradient(sequences, everyOutput, readout)).loss;
      };
      assertClose(((await lossAt(0.01)) - (await lossAt(-0.01))) / 0.02 / size, 1, 2e-3, moved);
    }
  });
}

test('measuring a gradient leaves no trace, and blending moves the weights that products read', async () => {
  const [measured, plain, teacher] = [await smallModel(), await smallModel(), await smallModel()];
  const options = { temperature: 1, optimizer: ADAMW };
  const { gradNorm } = await measured.measureGradient(batch, linearObjective(), options);
  for (const model of [measured, plain])
    assert.equal((await model.update(batch, linearObjective(), options)).gradNorm, gradNorm);
  assert.equal(await measured.weightsSha256(), await plain.weightsSha256());

  const name = 'model.layers.1.mlp.down_proj.weight';
  const [from, to] = await Promise.all(
    [teacher, plain].map(async (model) => (await tensorsOf(model, 'value')).get(name)),
  );
  await teacher.blend(plain, 0.25);
  assertClose(
    (await tensorsOf(teacher, 'value')).get(name),
    from.map((value, at) => 0.75 * value + 0.25 * to[at]),
    1e-7,
  );
  await teacher.blend(plain, 1);
  assert.deepEqual(await teacher.score(batch, options), await plain.score(batch, options));
  await assert.rejects(teacher.blend(await smallModel({ shape: { ...SMALL, mlp: 64 } }), 0.5), /one shape/);
});
