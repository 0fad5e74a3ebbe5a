// A row with tests, and a program that passes them.
import { frozen } from '../support/frozen.js';

export const DOUBLE = frozen({
  tests: ['assert double(2) == 4', 'assert abs(double(0.5) - 1) < 1e-9', 'assert double(0) == 0'],
});
export const RIGHT = 'def double(x):\n    return 2 * x\n';
