// `dataset.map`: a user's function that changes or drops each row. It runs in a process of its own.
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { mapped } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import { packagePath } from '../util/paths.js';
import { deriveSeed } from '../util/random.js';
import type { Supervision } from '../util/reporter.js';
import { suggest, suggestPath } from '../util/suggest.js';
import { excerpt } from '../util/text.js';
import { splitExport } from '../util/user-module.js';
import { WorkerPool } from '../worker/pool.js';
import type { Failure } from '../worker/pool.js';
import { describeFault } from '../worker/protocol.js';
import type { Fault } from '../worker/protocol.js';
import { pythonRuntime } from '../worker/python.js';
import { rowKey } from './identity.js';
import { isGone, isScript } from './map-files.js';
import { Spool } from './read/spool.js';
import type { Reading } from './spec.js';
import type { Row, Values } from './types.js';

const BATCH_ROWS = 256;
/** In characters of JSON. */
const BATCH_LENGTH = 4_000_000;
const SECONDS_FOR_BATCH = 3600;

/** `start` is the index of the first row. */
export interface MapRequest {
  rows: Values[];
  start: number;
}

/** The results stop before a row with an `error`. `lacks` is a column that the function looked for there in vain. */
export interface MapReply {
  results: unknown[];
  error?: Fault;
  lacks?: string | null;
}

/** Rows, with the way to read them. */
export interface Table {
  rows: List<Row>;
  reading: Reading;
}

/** `source` is `file:function`. */
function mapWorkers(source: string, python?: string): WorkerPool {
  const runtime = isScript(source)
    ? { command: process.execPath, args: ['--enable-source-maps', packagePath('dist', 'data', 'map-worker.js')] }
    : pythonRuntime('map_worker.py', python, 'the dataset');
  return new WorkerPool({ ...runtime, wanted: 'map function' }, source, SECONDS_FOR_BATCH);
}

function batchAt(rows: List<Row>, start: number): Row[] {
  const batch: Row[] = [];
  const end = Math.min(rows.length, start + BATCH_ROWS);
  for (let at = start, length = 0; at < end && length < BATCH_LENGTH; at++) {
    batch.push(rows.at(at)!);
    length += JSON.stringify(batch.at(-1)!.values).length;
  }
  return batch;
}

/**
 * The rows as `reading.map` leaves them. A worker serves one file, so that its rows do not depend on another's.
 * With `ifItFits`, a file that lacks a column of the function's from its first row on stays as it is.
 */
export async function applyMap(
  { rows, reading }: Table,
  file: string,
  { reporter, signal }: Supervision,
  ifItFits = false,
  label = `dataset.map (${basename(reading.map ?? '')})`,
): Promise<Table> {
  if (reading.map === undefined) return { rows, reading };
  const { file: code } = splitExport(reading.map);
  if (isGone(reading.map)) throw new UserError(`${code}, which dataset.map names, does not exist.${suggestPath(code)}`);
  const [workers, spool, written] = [mapWorkers(reading.map, reading.python), new Spool(file), new Set<string>()];
  const activity =
    rows.length <= BATCH_ROWS ? undefined : reporter.start(`Preparing ${basename(file)}`, rows.length, 'rows');
  const [fileKeys, copies] = [[] as number[], new Map<number, number>()];
  // From equal rows, a function may make different problems by their index. So each copy has a key of its own.
  const keyOf = (values: Values): number => {
    const key = rowKey(values);
    const copy = copies.get(key) ?? 0;
    copies.set(key, copy + 1);
    return copy === 0 ? key : deriveSeed(key, copy);
  };
  const failureAt = (index: number, why: string): UserError => {
    const { line } = rows.at(index)!;
    return new UserError(`${label} failed on ${line ? 'this row' : `row ${index + 1}`}: ${why}`, { file, line });
  };
  try {
    await workers.open();
    for (let start = 0; start < rows.length;) {
      const batch = batchAt(rows, start);
      const request: MapRequest = { rows: batch.map(({ values }) => values), start };
      const reply: MapReply | Failure = await workers.call<MapReply>(request, signal);
      if ('failure' in reply)
        throw new UserError(`${label} failed in rows ${start + 1} to ${start + batch.length}: ${reply.failure}.`, {
          file,
        });
      for (const { values, line } of batch.slice(0, reply.results.length)) {
        const result = reply.results[start++ - request.start];
        if (result === null) continue;
        if (!isRecord(result))
          throw failureAt(start - 1, `it returned ${excerpt(JSON.stringify(result), 60)}, not columns by their names.`);
        if (Array.isArray(result.prompt) && typeof result.prompt[0] === 'string' && !Array.isArray(values.prompt))
          throw failureAt(start - 1, 'its prompt is a list of texts. It is called with one row, never with a batch.');
        for (const name of Object.keys(result)) if (!isDeepStrictEqual(result[name], values[name])) written.add(name);
        spool.add({ values: { ...values, ...result }, line });
        fileKeys.push(keyOf(values));
      }
      const { error, lacks } = reply;
      if (lacks && ifItFits && start === 0) {
        reporter.warn(`${file} lacks the column "${lacks}" that ${label} needs, so its rows are used as they are.`);
        return { rows, reading: { ...reading, map: undefined } };
      }
      const hint = lacks && ` The row has no column "${lacks}".${suggest(lacks, Object.keys(rows.at(start)!.values))}`;
      if (error) throw failureAt(start, `${describeFault(error).replace(/(?<![.?!])$/, '.')}${hint ?? ''}`);
      activity?.update(start);
    }
  } finally {
    activity?.finish();
    await workers.close();
  }
  const kept = mapped(spool.finish(), (row, at): Row => ({ ...row, fileKey: fileKeys[at] }));
  if (kept.length === 0)
    throw new UserError(`${label} dropped every row. To keep a row, it must return the row or new columns.`, { file });
  if (kept.length < rows.length)
    reporter.info(`${label} dropped ${rows.length - kept.length} of the ${rows.length} rows of ${basename(file)}.`);
  // Otherwise a column that ranks higher, such as verl's, would stay the gold.
  const fields = written.has('answer') ? { answer: 'answer', ...reading.fields } : reading.fields;
  return { rows: kept, reading: { ...reading, fields, written } };
}
