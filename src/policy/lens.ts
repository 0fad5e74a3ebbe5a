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
  const { device, blueprint, head } = transformer;
  const { rows, targets, owners } = batch;
  const fetched = async (tensor: Tensor): Promise<Float32Array> => {
    const values = await device.download(tensor);
    device.release(tensor);
    return values;
  };
  const directions = await fetched(device.embed(head, targets.ids));
  const read = async (output: Tensor, layer: number): Promise<void> => {
    const [states, width] = [await fetched(device.gatherRows(output, rows)), output.columns];
    for (let row = 0; row < rows.length; row++) {
      for (let target = targets.offsets[row]!; target < targets.offsets[row + 1]!; target++) {
        let logit = 0;
        for (let at = 0; at < width; at++) logit += states[row * width + at]! * directions[target * width + at]!;
        results[owners.sequence[target]!]![owners.token[target]! * blueprint.layers.length + layer] = logit;
      }
    }
  };
  device.release(await transformer.infer(batch, undefined, read));
}
