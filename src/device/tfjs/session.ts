// Owns a binding's tensors: what an operation makes is freed when its scope ends, unless it is kept.
import { messageOf } from '../../util/errors.js';
import { OutOfMemory } from '../out-of-memory.js';
import { DATA_TYPE } from './binding.js';
import type { Attribute, Binding, Handle, Operation } from './binding.js';

const MOST_CONSTANTS = 2048;
const MOST_OUTPUTS = 3;
const RESOURCE_EXHAUSTED = /^Invalid TF_Status: 8\b/;

export class Session {
  private readonly live = new Set<number>();
  private readonly constants = new Map<string | number, Handle>();
  private temporaries?: Set<Handle>;
  private lastId = -1;
  private idsHaveWrapped = false;

  constructor(private readonly binding: Binding) {}

  /** Apart from a bounded cache of shapes and scalars. */
  get tensorCount(): number {
    return this.binding.getNumOfTensors() - this.constants.size;
  }

  scope<T>(work: () => T): T {
    const outer = this.temporaries;
    if (!outer && this.constants.size > MOST_CONSTANTS) {
      for (const constant of this.constants.values()) this.free(constant);
      this.constants.clear();
    }
    const own = (this.temporaries = new Set());
    try {
      return work();
    } finally {
      this.temporaries = outer;
      for (const handle of own) this.free(handle);
    }
  }

  /** A scope whose result passes to the enclosing one or, without one, to the caller. */
  tidy(work: () => Handle): Handle {
    const result = this.scope(() => this.keep(work()));
    this.temporaries?.add(result);
    return result;
  }

  /** Takes a tensor out of the innermost scope. The caller frees it. */
  keep(handle: Handle): Handle {
    this.temporaries?.delete(handle);
    return handle;
  }

  free(handle: Handle | undefined): void {
    if (!handle) return;
    this.live.delete(handle.id);
    this.binding.deleteTensor(handle.id);
  }

  execute(name: Operation, inputs: readonly Handle[], attributes: readonly Attribute[], outputs: number): Handle[] {
    this.skipLiveIds();
    const ids = inputs.map(({ id }) => id);
    try {
      return this.binding.executeOp(name, attributes, ids, outputs).map((handle) => this.adopt(handle));
    } catch (error) {
      throw explained(error);
    }
  }

  /** Takes `values` over. */
  floats(shape: readonly number[], values: Float32Array): Handle {
    return this.create(shape, DATA_TYPE.float32, values);
  }

  /** As int64, which the binding puts on the card. It leaves int32 on the host. */
  indices(shape: readonly number[], values: ArrayLike<number>): Handle {
    const halves = new Int32Array(2 * values.length);
    for (let at = 0; at < values.length; at++) halves[2 * at] = values[at]!;
    return this.create(shape, DATA_TYPE.int64, halves);
  }

  /** Uploading waits for the card, so scalars are cached. Like every constant, it is valid within the scope. */
  scalar(value: number): Handle {
    return this.constant(value, () => this.floats([], Float32Array.of(value)));
  }

  /** A shape, an axis or a count, which kernels read on the host. */
  sizes(values: number | readonly number[], shape = typeof values === 'number' ? [] : [values.length]): Handle {
    return this.constant(`${shape.join()}:${String(values)}`, () =>
      this.create(shape, DATA_TYPE.int32, Int32Array.from([values].flat())),
    );
  }

  constant(key: string | number, make: () => Handle): Handle {
    let handle = this.constants.get(key);
    if (!handle) this.constants.set(key, (handle = this.keep(make())));
    return handle;
  }

  download({ id }: Handle): Float32Array {
    return this.binding.tensorDataSync(id);
  }

  private create(shape: readonly number[], dataType: number, values: Float32Array | Int32Array): Handle {
    this.skipLiveIds();
    try {
      return this.adopt({ id: this.binding.createTensor(shape, dataType, values), shape });
    } catch (error) {
      throw explained(error);
    }
  }

  private adopt(handle: Handle): Handle {
    this.idsHaveWrapped ||= handle.id < 0;
    this.live.add((this.lastId = handle.id));
    this.temporaries?.add(handle);
    return handle;
  }

  /**
   * The binding numbers tensors with a 32-bit counter, which a long run takes all the way round. It would then answer
   * with the old tensor of that number, a weight perhaps, in place of a result. So such numbers are used up first.
   */
  private skipLiveIds(): void {
    for (let ahead = 1; this.idsHaveWrapped && ahead <= MOST_OUTPUTS; ahead++) {
      if (!this.live.has((this.lastId + ahead) | 0)) continue;
      this.lastId = this.binding.createTensor([], DATA_TYPE.int32, new Int32Array(1));
      if (!this.live.has(this.lastId)) this.binding.deleteTensor(this.lastId);
      ahead = 0;
    }
  }
}

function explained(error: unknown): unknown {
  if (!RESOURCE_EXHAUSTED.test(messageOf(error))) return error;
  return new OutOfMemory('TensorFlow ran out of memory.', { cause: error });
}
