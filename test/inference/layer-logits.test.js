import assert from 'node:assert/strict';
import { test } from 'node:test';
import { javascriptDevice } from '../../dist/device/tfjs/load.js';
import { sum } from '../../dist/util/numbers.js';
import { sampleBatch, SMALL, smallModel, tensorsOf } from '../support/models.js';
import { assertClose } from '../support/numbers.js';

const batch = sampleBatch().slice(3, 5);

test("each layer's logit is that of a model that ends there, but for the final norm's scale", async () => {
  const model = await smallModel();
  const [logits, weights] = [await model.layerLogits(batch), await tensorsOf(model, 'value')];
  const { width } = SMALL;
  for (const layers of [1, 2]) {
    const cut = await smallModel({ shape: { ...SMALL, layers } });
    cut.assembly.base.weights.load('value', ({ name }, into) => into.set(weights.get(name)));
    const { context, tokens } = batch[1];
    const [{ hidden }] = await cut.score([{ context, tokens }], { temperature: 1, hidden: true });
    const rivals = [7, 8].map((id) => ({ context: [...context, ...tokens.slice(0, 3)], tokens: [id] }));
    const found = [logits[1][3 * 2 + layers - 1], ...(await model.layerLogits(rivals)).map((own) => own[layers - 1])];
    const normed = [tokens[3], 7, 8].map((id) =>
      sum(
        hidden.slice(3 * width, 4 * width).map((value, at) => value * weights.get('lm_head.weight')[id * width + at]),
      ),
    );
    const scale = found[0] / normed[0];
    assert.ok(scale > 0 && Math.abs(scale - 1) > 0.01, `${scale}`);
    assertClose(
      found,
      normed.map((value) => value * scale),
      1e-4,
    );
  }
  const other = await smallModel({ device: await javascriptDevice() });
  assertClose((await other.layerLogits(batch))[1], logits[1], 1e-4);
});
