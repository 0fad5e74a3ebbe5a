import assert from 'node:assert/strict';
import { test } from 'node:test';
import { javascriptDevice } from '../../../dist/device/tfjs/load.js';
import { unlikelihood } from '../../../dist/parts/rollout/forgetting.js';
import { sum } from '../../../dist/util/numbers.js';
import { sampleBatch, smallModel, tensorsOf } from '../../support/models.js';
import { assertClose } from '../../support/numbers.js';

const batch = sampleBatch().slice(3, 5);

for (const [name, open] of Object.entries({ cpu: () => undefined, tfjs: javascriptDevice })) {
  test(`on ${name}, a step away from some replies is plain SGD, and is undone even after an error`, async () => {
    const model = await smallModel({ device: await open() });
    const [objective, step] = [unlikelihood(batch), { temperature: 1, lr: 0.5 }];
    const likelihood = async () => sum((await model.score(batch, step)).flatMap(({ logProbs }) => [...logProbs]));
    await model.accumulateGradients(batch, objective, step);
    const [before, gradients, was] = [
      await tensorsOf(model, 'value'),
      await tensorsOf(model, 'gradient'),
      await likelihood(),
    ];
    model.zeroGradients();
    const work = async () => {
      assert.ok((await likelihood()) < was - 0.01);
      for (const [key, values] of await tensorsOf(model, 'value'))
        assertClose(
          values,
          before.get(key).map((value, at) => value - 0.5 * gradients.get(key)[at]),
          1e-7,
          key,
        );
      throw new Error('stopped');
    };
    await assert.rejects(model.afterStep(batch, objective, step, work), /^Error: stopped$/);
    assert.deepEqual(await tensorsOf(model, 'value'), before);
    for (const slot of ['gradient', 'firstMoment'])
      assert.ok([...(await tensorsOf(model, slot)).values()].every((values) => values.every((value) => value === 0)));
  });
}
