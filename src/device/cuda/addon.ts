// The addon built from native/cuda/host/. Addresses and handles are numbers, and all work goes down one stream.
import { createRequire } from 'node:module';
import { messageOf } from '../../util/errors.js';
import { packagePath } from '../../util/paths.js';
import { CudaUnavailable } from './libraries.js';

export type HostArray = Float32Array | Float64Array | Int32Array | Uint16Array | Uint8Array | BigUint64Array;

export interface CudaAddon {
  /** Returns the newest CUDA that it supports, such as 13000. It is started only from 12000 on. */
  openDriver(path: string): number;
  gpuName(): string;
  /** Such as 90. */
  capability(): number;
  openContext(): void;

  memoryBytes(onlyFree: boolean): number;
  /** 0 if there is no room. */
  allocate(bytes: number): number;
  release(address: number): void;
  trim(): void;
  clear(address: number, bytes: number): void;
  copy(to: number, from: number, bytes: number): void;
  /** `from` may be changed as soon as it returns. */
  upload(to: number, from: HostArray): void;
  readNow(to: HostArray, from: number): void;
  startRead(from: number, bytes: number): number;
  /** False while the GPU has not got that far. */
  finishRead(read: number, to: HostArray): boolean;

  startStopwatch(): void;
  /** In milliseconds of the GPU's time. */
  stopStopwatch(): number;

  loadModule(path: string): number;
  findKernel(module: number, name: string, kinds: string, overlaps: boolean): number;
  /** `call` is the grid's three sizes, then the arguments. */
  launch(kernel: number, call: Float64Array): void;
  beginGraph(): void;
  endGraph(): number;
  abandonGraph(): void;
  launchGraph(graph: number): void;
  releaseGraph(graph: number): void;

  /** Returns cuBLASLt's version. */
  openProducts(path: string): number;
  suggestAlgorithms(product: Float64Array, algorithms: Uint8Array): number;
  /** False if the algorithm cannot take this shape. */
  multiply(product: Float64Array, algorithm: Uint8Array): boolean;

  /** Returns its version, such as 22703. */
  openNccl(path: string): number;
  /** An id is 128 bytes. */
  makeNcclId(id: HostArray): void;
  joinNccl(id: HostArray, rank: number, ranks: number): void;
  /** Three numbers for each call: an address, its bytes, and the rank to copy from, or -1 to sum. Waits for them all. */
  runNccl(calls: Float64Array, patienceSeconds: number): void;

  openCompiler(builtins: string, path: string): void;
  compile(source: string, options: string[]): Promise<{ binary: Buffer; log: string }>;
}

export function cudaAddon(): CudaAddon {
  try {
    return createRequire(import.meta.url)(packagePath('native', 'build', 'Release', 'cuda.node')) as CudaAddon;
  } catch (error) {
    const problem = `The CUDA addon did not load (${messageOf(error).split('\n')[0]}).`;
    throw new CudaUnavailable(problem, `Run \`npm run install\` in ${packagePath()}.`);
  }
}
