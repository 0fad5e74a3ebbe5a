import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { breathe } from '../../util/breathe.js';
import { isRecord } from '../../util/collections.js';
import { Interrupted, messageOf, RunError, UserError } from '../../util/errors.js';
import type { List } from '../../util/lazy-list.js';
import type { Row, Values } from '../types.js';
import { Spool } from './spool.js';

const FLOAT32_DIGITS = [6, 7, 8, 9];

/** Parquet's 64-bit integers, dates and bytes have no JSON form of their own. */
function plain(value: unknown): unknown {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (typeof value === 'number') return Number.isFinite(value) ? value : null;
  if (value instanceof Date) return value.toJSON();
  if (value instanceof Uint8Array) return Buffer.from(value).toString('base64');
  if (Array.isArray(value)) return value.map(plain);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, plain(item)]));
  return value ?? null;
}

/** A float32 0.1 widens to 0.10000000149, which no completion would equal. */
function asWritten(value: number): number {
  const shortened = FLOAT32_DIGITS.map((digits) => Number(value.toPrecision(digits)));
  return shortened.find((short) => Math.fround(short) === value) ?? value;
}

const inMemory = (bytes: Buffer) => ({
  byteLength: bytes.length,
  slice: (start: number, end?: number) => new Uint8Array(bytes.subarray(start, end)).buffer,
});

/** Reads a path, or the bytes of a file that had to be unpacked, one row group at a time. */
export async function readParquet(from: string | Buffer, file: string, signal?: AbortSignal): Promise<List<Row>> {
  const spool = new Spool(file);
  let rowStart = 0;
  try {
    const source = typeof from === 'string' ? await asyncBufferFromFile(from) : inMemory(from);
    const metadata = await parquetMetadataAsync(source);
    const floats = metadata.schema.filter(({ type }) => type === 'FLOAT').map(({ name }) => name);
    for (const group of metadata.row_groups) {
      const range = { rowStart, rowEnd: (rowStart += Number(group.num_rows)) };
      for (const record of await parquetReadObjects({ file: source, metadata, compressors, ...range })) {
        const values = plain(record) as Values;
        for (const name of floats) if (typeof values[name] === 'number') values[name] = asWritten(values[name]);
        spool.add({ values });
      }
      await breathe(signal);
    }
  } catch (error) {
    if (error instanceof Interrupted || error instanceof UserError || error instanceof RunError) throw error;
    throw new UserError(`cannot read this Parquet file; it may be cut short (${messageOf(error)}).`, { file });
  }
  return spool.finish();
}
