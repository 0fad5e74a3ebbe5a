// What a block runs with. The block itself only describes, so a model is planned and exported with no device.
import type { Device, Tensor } from '../device/types.js';
import type { Adapter } from './adapter.js';
import type { AttentionShapes } from './attention-shapes.js';
import type { Weights } from './weights.js';

export interface Runtime {
  device: Device;
  weights: Weights;
  adapter?: Adapter;
  shapes: AttentionShapes;
}

/** Runs `operation` on `input`, and then releases `input`. */
export function consume({ device }: Runtime, input: Tensor, operation: (input: Tensor) => Tensor): Tensor {
  const output = operation(input);
  device.release(input);
  return output;
}
