import { RunError } from '../util/errors.js';

/** Any operation of a device that allocates may throw it. */
export class OutOfMemory extends RunError {
  override readonly name = 'OutOfMemory';
}
