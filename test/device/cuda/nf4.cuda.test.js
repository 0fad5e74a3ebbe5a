import assert from 'node:assert/strict';
import { test } from 'node:test';
import { stackOn, STACKS } from '../nf4-twin.js';
import { randomFloats } from '../twins.js';
import { needsCuda, onCuda, PRECISIONS } from './support.js';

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
