import { RunError } from '../util/errors.js';

/** Any operation of a device that allocates may throw it. */
export class OutOfMemory extends RunError {
  override readonly name = 'OutOfMemory';
}

/** For what a model holds however its work is cut: its weights, or their gradients and moments. */
export class ModelTooLarge extends OutOfMemory {}

/** Names what was being allocated, in the plural, if `error` is a lack of memory. */
export const whileAllocating = (what: string, error: unknown): unknown =>
  error instanceof OutOfMemory ? new ModelTooLarge(`${what} do not fit. ${error.message}`, { cause: error }) : error;

export const FREE_THE_GPU = 'Close other programs that use the GPU (`rlr doctor` shows what is free)';
