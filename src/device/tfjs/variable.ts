import { ATTRIBUTE_TYPE } from './binding.js';
import type { Handle } from './binding.js';
import { dataType } from './ops.js';
import type { Ops } from './ops.js';

const FLOATS = [dataType('dtype', 'float32')];
// Under this name, TensorFlow makes a new variable each time, and frees it with its handle.
const ANONYMOUS = 'cd2c89b7-88b7-44c8-ad83-06c2a9158347';
const ANY_MATRIX = [
  ...FLOATS,
  { name: 'shape', type: ATTRIBUTE_TYPE.shape, value: [-1, -1] },
  { name: 'shared_name', type: ATTRIBUTE_TYPE.string, value: ANONYMOUS },
];

/**
 * A matrix that TensorFlow changes in place. Use it either whole or by rows: once rows have been read or written,
 * TensorFlow copies it for every `value`.
 */
export class Variable {
  private readonly resource: Handle;
  private view?: Handle;

  constructor(
    private readonly ops: Ops,
    initial: Handle,
  ) {
    this.resource = ops.run('VarHandleOp', [], ANY_MATRIX);
    this.assign(initial);
    ops.keep(this.resource);
  }

  /** Shares the variable's memory, and is valid until that changes. */
  get value(): Handle {
    return (this.view ??= this.ops.keep(this.ops.run('ReadVariableOp', [this.resource], FLOATS)));
  }

  /** For an operation that writes to it. A view that was still held would make that operation copy it. */
  forWriting(): Handle {
    this.ops.free(this.view);
    this.view = undefined;
    return this.resource;
  }

  assign(value: Handle): void {
    this.ops.execute('AssignVariableOp', [this.forWriting(), value], [], 0);
  }

  readRows(rows: Handle): Handle {
    return this.ops.run('ResourceGather', [this.resource, rows], FLOATS);
  }

  writeRows(rows: Handle, values: Handle): void {
    this.ops.execute('ResourceScatterUpdate', [this.forWriting(), rows, values], [], 0);
  }

  free(): void {
    this.ops.free(this.forWriting());
  }
}
