// Launches the kernels of one compiled set. Their source says what each takes, so a call cannot disagree with it.
import { readFileSync } from 'node:fs';
import { kernelPath } from './compile.js';
import type { KernelSet } from './compile.js';
import type { Gpu, Pointer } from './gpu.js';

export interface Signature {
  name: string;
  /** For each argument: p for a pointer, i for an int, f for a float and d for a double. */
  kinds: string;
  /** It awaits its inputs itself, so it may start before the kernel ahead of it has ended. */
  overlaps: boolean;
}

const DEFINITION = /^KERNEL\((\w+),.*?\)\s*\(([^()]*)\) \{\s*(awaitInputs\(\))?/gms;
const KINDS: Record<string, string> = { int: 'i', float: 'f', double: 'd' };

export function signaturesOf({ files }: KernelSet): Signature[] {
  const text = files.map((file) => readFileSync(kernelPath(file), 'utf8')).join('');
  return [...text.matchAll(DEFINITION)].map(([, name, parameters, awaits]) => {
    const kinds = parameters!.split(',').map((one) => (one.includes('*') ? 'p' : KINDS[one.trim().split(' ')[0]!]));
    if (kinds.includes(undefined)) throw new Error(`the kernel ${name} has an argument that cannot be passed`);
    return { name: name!, kinds: kinds.join(''), overlaps: awaits !== undefined };
  });
}

/** An absent pointer is null. */
export type Argument = Pointer | undefined | number | boolean;
export type Grid = number | readonly number[];

// kPackThreads in native/cuda/device.h.
export const PACK_THREADS = 256;

/** The grid of a kernel that goes over a matrix with `forPacks`. */
export const packGrid = (rows: number, columns: number): number => Math.ceil((rows * columns) / (8 * PACK_THREADS));

export class Kernels {
  private readonly found: Map<string, Signature & { handle: number; call: Float64Array }>;

  /** `overlapping` is whether this GPU and driver can start a kernel early. */
  constructor(
    private readonly gpu: Gpu,
    set: KernelSet,
    binary: string,
    overlapping: boolean,
  ) {
    const module = gpu.addon.loadModule(binary);
    const entries = signaturesOf(set).map((signature) => {
      const { name, kinds, overlaps } = signature;
      const handle = gpu.addon.findKernel(module, name, kinds, overlapping && overlaps);
      return [name, { ...signature, handle, call: new Float64Array(3 + kinds.length) }] as const;
    });
    this.found = new Map(entries);
  }

  /** An empty grid does nothing. */
  launch(name: string, grid: Grid, ...values: Argument[]): void {
    const kernel = this.found.get(name);
    if (values.length !== kernel?.kinds.length) throw new Error(`no kernel ${name} takes ${values.length} arguments`);
    const { call, kinds, handle } = kernel;
    call.fill(1, 0, 3).set(typeof grid === 'number' ? [grid] : grid);
    for (let at = 0; at < values.length; at++) {
      const value = values[at];
      const isPointer = typeof value === 'object' || value === undefined;
      if (isPointer !== (kinds[at] === 'p')) throw new Error(`argument ${at + 1} of ${name} is of the wrong kind`);
      call[3 + at] = isPointer ? (value?.address ?? 0) : Number(value);
    }
    if (call[0]! * call[1]! > 0) this.gpu.addon.launch(handle, call);
  }

  /** For a kernel that uses `forPacks`, and whose last arguments are its rows and columns. */
  overMatrix(name: string, rows: number, columns: number, ...values: Argument[]): void {
    this.launch(name, packGrid(rows, columns), ...values, rows, columns);
  }
}
