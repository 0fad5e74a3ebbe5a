// Cuts a step's completions into calls, runs several at once, and keeps a failure to the rows that caused it.
import { setMaxListeners } from 'node:events';
import { groupBy, range } from '../../../util/collections.js';
import { Interrupted, UserError } from '../../../util/errors.js';
import { excerpt } from '../../../util/text.js';
import type { Failure } from '../../../worker/pool.js';
import { missing } from '../rewards/scoring.js';
import type { Completion, DetailedScore, FunctionCompletion } from '../../scores.js';
import type { Batching } from './options.js';
import { readScore } from './protocol.js';

/** Narrowing down a failure stops after this many time-outs or crashes with no success between them. */
const COSTLY_FAILURES_IN_A_ROW = 3;
const LONGEST_REASON = 500;

export type CallResult = { scores: unknown[] } | { notList: string; advice?: string } | Failure;

/** Settles soon after the signal aborts, in any way. */
export type Call = (batch: readonly Completion[], signal: AbortSignal) => Promise<CallResult>;

/** Indices into the step's completions. */
type Rows = number[];

function packGroups(groups: Iterable<Rows>, size: number): Rows[][] {
  const batches: Rows[][] = [];
  let room = 0;
  for (const group of groups) {
    if (group.length > room) {
      batches.push([]);
      room = size;
    }
    batches.at(-1)!.push(group);
    room -= group.length;
  }
  return batches;
}

/**
 * Tries the batch; if it fails, each group; then each row of the groups that failed, and last the good rows of each of
 * those together, since a score may depend on the rest of its group.
 */
async function narrowDown(
  groups: Rows[],
  isolate: boolean,
  attempt: (rows: Rows) => Promise<Failure['retry'] | 'scored'>,
): Promise<void> {
  const first = await attempt(groups.flat());
  if (first === 'scored' || first === 'futile') return;
  let costlyInARow = 0;
  const scored = new Set<number>();
  const failuresAmong = async (parts: Rows[]): Promise<Rows[]> => {
    const failed: Rows[] = [];
    for (const rows of parts) {
      if (costlyInARow >= COSTLY_FAILURES_IN_A_ROW) break;
      const result = await attempt(rows);
      if (result === 'scored') {
        costlyInARow = 0;
        for (const row of rows) scored.add(row);
      } else failed.push(rows);
      if (result === 'costly') costlyInARow++;
      if (result === 'futile') costlyInARow = Infinity;
    }
    return failed;
  };
  const failed = groups.length > 1 ? await failuresAmong(groups) : groups;
  if (!isolate) return;
  for (const group of failed.filter((rows) => rows.length > 1)) {
    await failuresAmong(group.map((row) => [row]));
    const good = group.filter((row) => scored.has(row));
    if (good.length > 1 && good.length < group.length) await failuresAmong([good]);
  }
}

/** `label` names the function in errors, as in `the reward "units" (rewards.py:units)`. */
export async function scoreInBatches(
  completions: readonly FunctionCompletion[],
  call: Call,
  { batch_size, workers, isolate }: Batching,
  label: string,
  signal?: AbortSignal,
): Promise<DetailedScore[]> {
  const scores: DetailedScore[] = [];
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);

  async function attempt(rows: Rows): Promise<Failure['retry'] | 'scored'> {
    stop.signal.throwIfAborted();
    const batch = rows.map((row) => completions[row]!);
    const result = await call(batch, stop.signal);
    if ('failure' in result) {
      for (const row of rows) scores[row] = missing(excerpt(result.failure, LONGEST_REASON));
      return result.retry;
    }
    const given = `${rows.length} completion${rows.length === 1 ? '' : 's'}`;
    if ('notList' in result) {
      throw new UserError(
        `${label} returned ${result.notList} for ${given}. It must return a list, one score for each${result.advice ?? ''}.`,
      );
    }
    const count = result.scores.length;
    if (count !== rows.length) {
      throw new UserError(
        `${label} returned ${count} score${count === 1 ? '' : 's'} for ${given}. It must return one for each.`,
      );
    }
    rows.forEach(
      (row, index) =>
        (scores[row] = readScore(result.scores[index], batch[index]!.tokens?.length, batch[index]!.steps)),
    );
    return 'scored';
  }

  const groups = groupBy(range(completions.length), (row) => completions[row]!.group);
  const waiting = packGroups(groups.values(), batch_size);
  async function work(): Promise<void> {
    try {
      while (waiting.length > 0) await narrowDown(waiting.shift()!, isolate, attempt);
    } catch (error) {
      stop.abort(error);
    }
  }

  const interrupt = (): void => stop.abort(new Interrupted());
  if (signal?.aborted) interrupt();
  signal?.addEventListener('abort', interrupt);
  await Promise.all(range(Math.min(workers, waiting.length)).map(work));
  signal?.removeEventListener('abort', interrupt);
  stop.signal.throwIfAborted();
  return scores;
}
