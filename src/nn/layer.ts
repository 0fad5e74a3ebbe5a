import type { ForestLayout, Tensor } from '../device/types.js';
import type { Activations, Block, BlockCache } from './block.js';
import type { Runtime } from './runtime.js';

/** Blocks that run one after another, and are recomputed together. */
export type Layer = readonly Block[];

export function forwardLayer(
  runtime: Runtime,
  layer: Layer,
  x: Tensor,
  layout: ForestLayout,
  caches?: ReadonlyMap<Block, BlockCache>,
): Activations {
  const steps: Activations[] = [];
  const between: Tensor[] = [];
  for (const block of layer) {
    if (steps.length > 0) between.push(steps.at(-1)!.output());
    steps.push(block.forward(runtime, between.at(-1) ?? x, layout, caches?.get(block)));
  }
  return {
    output: () => steps.at(-1)!.output(),
    backward: (dy) =>
      steps.reduceRight((gradient, step) => {
        const dx = step.backward(gradient);
        if (gradient !== dy) runtime.device.release(gradient);
        return dx;
      }, dy),
    release() {
      for (const step of steps) step.release();
      runtime.device.release(...between);
    },
  };
}
