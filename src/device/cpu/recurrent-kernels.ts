type Floats = Float32Array;
export type Range = [columns: number, first: number, data: Floats];
export type Plan = [rows: number, channels: number, taps: number, spans: Int32Array, ...x: Range, weight: Floats];
export type Gate = [rows: number, width: number, ...value: Range, ...gate: Range, gating: number];

/** native/kernels.h describes them. */
// prettier-ignore
export interface RecurrentKernels {
  convolve(
    ...call: [
      stateCount: number, ...Plan, bias: Floats | undefined, gating: number, dy: Floats | undefined,
      states: Floats | undefined, y: Floats,
    ]
  ): void;
  convolveBackward(...call: [...Plan, dy: Floats, ...dx: Range, dWeight: Floats | undefined]): void;
  multiplyGated(...call: [...Gate, y: Floats]): void;
  multiplyGatedBackward(...call: [...Gate, dy: Floats, ...dValue: Range, ...dGate: Range]): void;
}
