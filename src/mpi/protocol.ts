// What the ranks ask of each other. Parameters, models and jobs go by numbers that rank 0 gives them.
import type { MomentBits } from '../device/optimizer.js';
import type { AdamStep, Precision, Slot, Storage } from '../device/types.js';
import type { ParameterSpec } from '../nn/parameters.js';
import type { TransformerConfig } from '../families/config.js';
import type { LoraSettings } from '../nn/adapter.js';
import type { Limits } from '../inference/limits.js';
import type { Accumulated } from '../policy/passes.js';
import type * as Types from '../model/types.js';
import type { Continuation, Readout, TokenOutputs } from '../model/types.js';
import type { Role } from '../nn/weights.js';
import type { Allotment, Placement } from './placement.js';

export interface Introduction extends Placement {
  version: string;
  command: string;
}

/** The number of each parameter, in order. */
export interface Held {
  role: Role;
  parameters: number[];
}

export interface ModelLayout {
  device: number;
  config: TransformerConfig;
  /** From which the tokenizer is made. */
  files: Record<string, string>;
  limits: Limits;
  frozenTrunk?: boolean;
  base: Held;
  adapter?: Held & { settings: LoraSettings };
  valueHead?: Held & { specs: readonly ParameterSpec[] };
}

export type PlainGenerateOptions = Omit<Types.GenerateOptions, 'signal' | 'onFinish' | 'dialogue'> & {
  dialogue?: Omit<Types.Dialogue, 'respond'>;
};

/** What rank 0 calls on the others. */
export interface Follower {
  introduce(): Introduction;
  /** Returns the threads that it will use. */
  settle(allotment: Allotment): number;
  /** Returns its description. */
  openDevice(device: number, precision: Precision, ownGpus: boolean): Promise<string>;
  connect(device: number): void;
  leave(): void;

  createParameter(parameter: number, device: number, rows: number, columns: number, storage: Storage): void;
  makeTrainable(parameter: number, bits?: MomentBits): void;
  /** The values follow by broadcast. */
  write(parameter: number, slot: Slot): void;
  writeRows(parameter: number, first: number, count: number): void;
  /** Rank 0 sends each rank its part of a divided slot, or waits for it. */
  writePart(parameter: number, slot: Slot): void;
  readPart(parameter: number, slot: Slot): Promise<void>;
  blend(target: number, source: number, share: number): void;
  zeroGradients(parameters: number[]): void;
  adamw(parameters: number[], step: AdamStep): void;
  release(parameter: number): void;

  openModel(model: number, layout: ModelLayout): void;
  closeModel(model: number): void;
  /** The replies come one by one, through `Leader.finished`. */
  generate(job: number, model: number, share: Types.GenerationRequest[], options: PlainGenerateOptions): Promise<void>;
  score(job: number, model: number, share: Continuation[], readout: Readout): Promise<TokenOutputs[]>;
  layerLogits(job: number, model: number, share: Continuation[]): Promise<Float32Array[]>;
  accumulate(job: number, model: number, share: Continuation[], readout: Readout): Promise<Accumulated>;
  /** One all-reduce, which rank 0 has entered. */
  sumGradients(bucket: number[]): Promise<void>;
  cancel(job: number): void;
}

/** The parts' callbacks, which run on rank 0 alone. Indices count within the job's share. */
export interface Callbacks {
  finished(request: number, generation: Types.Generation): void;
  respond: Types.Dialogue['respond'];
  objective(slice: Types.TokenSlice, outputs: TokenOutputs, zeros: TokenOutputs): [loss: number, TokenOutputs];
}

/** What the others call on rank 0. */
export type Leader = {
  [Name in keyof Callbacks]: (job: number, ...args: Parameters<Callbacks[Name]>) => ReturnType<Callbacks[Name]>;
} & {
  /** The rank was told to stop, which only rank 0 can do in good order. */
  interrupt(): void;
};
