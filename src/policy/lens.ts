// The logit lens: what the head would make of each layer's output, with no final norm.
import type { Tensor } from '../device/types.js';
import type { MicroBatch } from '../inference/micro-batches.js';
import type { Transformer } from '../nn/transformer.js';

/** Fills in `results`, [sequence][token][layer], for the batch's tokens. */
export async function readLayerLogits(
  transformer: Transformer,
  batch: MicroBatch,
  results: readonly Float32Array[],
): Promise<void> {
  const { device, blueprint, head, headAdapter } = transformer;
  const { rows, targets, owners } = batch;
  const fetched = async (tensor: Tensor): Promise<Float32Array> => {
    const values = await device.download(tensor);
    device.release(tensor);
    return values;
  };
  const directions = await fetched(device.embed(head, targets.ids));
  const adapted = headAdapter && (await fetched(device.embed(headAdapter.weight, targets.ids)));
  const dot = (a: Float32Array, row: number, b: Float32Array, target: number): number => {
    const width = a.length / rows.length;
    let sum = 0;
    for (let at = 0; at < width; at++) sum += a[row * width + at]! * b[target * width + at]!;
    return sum;
  };
  const read = async (output: Tensor, layer: number): Promise<void> => {
    const x = device.gatherRows(output, rows);
    const narrow = headAdapter && (await fetched(headAdapter.narrow(x)));
    const states = await fetched(x);
    for (let row = 0; row < rows.length; row++) {
      for (let target = targets.offsets[row]!; target < targets.offsets[row + 1]!; target++) {
        const logit = dot(states, row, directions, target) + (narrow ? dot(narrow, row, adapted!, target) : 0);
        results[owners.sequence[target]!]![owners.token[target]! * blueprint.layers.length + layer] = logit;
      }
    }
  };
  device.release(await transformer.infer(batch, undefined, read));
}
