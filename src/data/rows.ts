// Reads a data file of any supported format. Its content decides the format, since names often mislead.
import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { UserError } from '../util/errors.js';
import { toArray } from '../util/lazy-list.js';
import type { List } from '../util/lazy-list.js';
import { decoderFor } from '../util/read-text.js';
import type { Decoding } from '../util/read-text.js';
import type { Supervision } from '../util/reporter.js';
import { fetchHubFile } from './hub-file.js';
import { ANSWER_NAMES, findColumn } from './names.js';
import { settleNumbers } from './read/decimal.js';
import { settingFor } from './read/dialect.js';
import { readJson } from './read/json.js';
import { decodePieces, prepend, readBytes } from './read/text.js';
import type { Reading } from './spec.js';
import type { Row } from './types.js';

export const DATA_FILE = /\.(jsonl?|ndjson|csv|tsv|parquet)(\.gz)?$/i;
const FORMATS = 'rlr reads JSON Lines, JSON, CSV, TSV and Parquet';

/** By their first bytes. */
const OTHER_FORMATS: [RegExp, string][] = [
  [/^(PK[^ -~]{2}|\xd0\xcf)/, 'this is a spreadsheet or a zip archive. Save it as CSV, or unpack it'],
  [/^(\x28\xb5\x2f\xfd|BZh\d1AY|\xfd7zXZ)/, 'this file is compressed, and not with gzip. Unpack it'],
  [/^(ARROW1|\xff{4})/, 'this is an Arrow file. Write it again with to_parquet() or to_json()'],
  [/^version https:\/\/git-lfs/, 'this is a Git LFS pointer, not the data. Run "git lfs pull"'],
  [/^\s*<(!doctype|html)/i, 'this is a web page, not the data. Download the raw file'],
];

type FileReading = Reading & Decoding;

function isJson(sample: string, file: string): boolean {
  if (/\.(jsonl?|ndjson)(\.gz)?$/i.test(file)) return true;
  return /^\s*(\{\s*["}]|\[\s*[{\]])/.test(sample);
}

/** Whether it can be read in place: it is neither gzipped nor a pipe. */
function isPlainParquet(path: string): boolean {
  if (!statSync(path).isFile()) return false;
  const [descriptor, head] = [openSync(path, 'r'), Buffer.alloc(4)];
  readSync(descriptor, head);
  closeSync(descriptor);
  return head.toString() === 'PAR1';
}

async function readFile(
  path: string,
  file: string,
  supervision: Supervision,
  reading: FileReading,
): Promise<List<Row>> {
  const rest = readBytes(path, file);
  try {
    const { value: head } = await rest.next();
    if (!head) return [];
    const bytes = prepend(head, rest);
    const signature = head.toString('latin1', 0, 64);
    if (signature.startsWith('PAR1')) {
      const { readParquet } = await import('./read/parquet.js');
      return await readParquet(isPlainParquet(path) ? path : await buffer(bytes), file, supervision.signal);
    }
    const other = OTHER_FORMATS.find(([pattern]) => pattern.test(signature));
    if (other) throw new UserError(`${other[1]}; ${FORMATS}.`, { file });

    const decode = decoderFor(head, file, { setting: settingFor('encoding'), ...reading });
    const pieces = decodePieces(bytes, decode, supervision.signal);
    const { value: sample = '' } = await pieces.next();
    const text = prepend(sample, pieces);
    if (isJson(sample, file)) return await readJson(text, file);

    const { rows, delimiter } = await (await import('./read/csv.js')).readCsv(text, sample, file, reading);
    const answerNames = reading.fields?.answer === undefined ? [...ANSWER_NAMES, 'solution'] : [reading.fields.answer];
    const answers = answerNames.map((name) => findColumn(rows.at(0)?.values ?? {}, name)).find(Boolean);
    return answers
      ? await settleNumbers({ file, rows, delimiter }, answers, reading.decimal, supervision.signal)
      : rows;
  } finally {
    await rest.return(undefined);
  }
}

/** `source` is a path or an hf:// address. `reading` helps to find a CSV file's header and read its numbers. */
export async function openRows(
  source: string,
  supervision: Supervision,
  reading: FileReading = {},
): Promise<List<Row>> {
  const onHub = source.startsWith('hf://');
  if (!onHub && /^[a-z][a-z\d+]+:\/\//i.test(source)) {
    throw new UserError('data comes from a path or from hf://datasets/owner/name/file. Download this file first.', {
      file: source,
    });
  }
  const rows = await readFile(onHub ? await fetchHubFile(source, supervision) : source, source, supervision, reading);
  if (rows.length === 0) throw new UserError('this file has no rows.', { file: source });
  return rows;
}

/** All in memory, however many. */
export async function readRows(source: string, supervision: Supervision, reading?: Reading): Promise<Row[]> {
  return toArray(await openRows(source, supervision, reading));
}
