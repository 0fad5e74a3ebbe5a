import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openFolder } from '../../../dist/checkpoint/source.js';
import { blueprintOf } from '../../../dist/families/catalog.js';
import { resolveLora } from '../../../dist/nn/lora.js';
import { LocalModel } from '../../../dist/policy/local-model.js';
import { assertSamplerIsExact } from '../../families/checks.js';
import { familyFolder } from '../../support/families.js';
import { LIMITS, quiet } from '../../support/models.js';
import { stackOn, STACKS } from '../nf4-twin.js';
import { randomFloats } from '../twins.js';
import { needsCuda, onCuda, PRECISIONS } from './support.js';

const ROTARY_TABLE_BYTES = 1e6;

for (const precision of PRECISIONS) {
  test(`${precision}: 4-bit weights give the very bits of their rounded values, expanded or not`, needsCuda, () =>
    onCuda(precision, async (device) => {
      for (const [inputs, counts] of [[320, [37, 8, 30]], ...STACKS.slice(1)]) {
        const { held, plain, outputs } = stackOn(device, inputs, counts);
        const bias = device.createParameter(1, outputs, 'plain');
        device.write(bias, 'value', (into) => into.set(randomFloats(outputs, 'bias')));
        for (const rows of inputs === 320 ? [3, 50, 129] : [3]) {
          const [x, dy] = [inputs, outputs].map((width) =>
            device.upload(rows, width, randomFloats(rows * width, width)),
          );
          for (const operation of [
            (weight) => device.linear(x, weight, { residual: dy }),
            (weight) => device.linear(x, weight, { bias, format: 'float32' }),
            (weight) => device.linearBackward(x, weight, dy),
          ]) {
            const [found, wanted] = [operation(held), operation(plain)];
            const values = await device.download(found);
            assert.ok(values.every(Number.isFinite) && values.some(Boolean));
            assert.deepEqual(values, await device.download(wanted));
            device.release(found, wanted);
          }
          device.release(x, dy);
        }
        device.release(held, plain, bias);
      }
    }),
  );
}

test('the sampler is exact on a 4-bit base', needsCuda, async () => {
  // The MLP's width is no whole number of blocks, so a decoder's graph holds both ways.
  const source = await openFolder(familyFolder('qwen2', { num_hidden_layers: 1, hidden_size: 64 }), true, quiet);
  const lora = resolveLora({ rank: 2, quantize: 'nf4' }, blueprintOf(source.config));
  const exercise = async (device) => {
    const model = await LocalModel.load(source, device, LIMITS, { lora });
    await assertSamplerIsExact(model).finally(() => model.dispose());
  };
  await onCuda('mixed', exercise, ROTARY_TABLE_BYTES);
});
