// What the trackers have in common. Each is asked what it holds of a run, so rlr keeps no record of what it sent.
import type { RunStatus } from '../store/runs.js';
import { RunError } from '../util/errors.js';
import type { Setback } from '../util/retry.js';

export interface TrackedRun {
  /** The same in every copy of its store. */
  id: string;
  name: string;
  group: string | null;
  /** In milliseconds since 1970, as all times here. */
  began: number;
  /** Without secrets, and with parts and stages by name. */
  recipe: Record<string, unknown>;
}

/** One step of a stage, or one evaluation. */
export interface Row {
  /** What its names begin with, such as `train` or `eval/gsm8k`. */
  series: string;
  step: number;
  time: number;
  /** By their whole names. The last is one that each row of the series has, and so shows that the row has arrived. */
  values: [name: string, value: number][];
}

export const isEvaluation = ({ series }: Pick<Row, 'series'>): boolean => series.startsWith('eval/');

/** A run that is open in a tracker. */
export interface Destination {
  /** Where a person finds it. */
  address: string;
  /** Those of `rows` that it does not have. */
  missing(rows: Row[]): Row[] | Promise<Row[]>;
  /** Is also called with no rows, as a sign of life. */
  send(rows: Row[]): void | Promise<void>;
  end?(status: Exclude<RunStatus, 'running'>, time: number): Promise<void>;
}

export class TrackerError extends RunError {
  constructor(
    readonly setback: Setback,
    /** The server's own word for it. */
    readonly reason?: string,
  ) {
    super(setback.failure);
  }
}

export const chunks = <T>(items: readonly T[], size: number): T[][] =>
  Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
