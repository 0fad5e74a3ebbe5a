// CSV and TSV as spreadsheets and people write them. Cells stay text.
import { pipeline } from 'node:stream/promises';
import { CsvError, parse } from 'csv-parse';
import type { Options } from 'csv-parse';
import { parse as parseAll } from 'csv-parse/sync';
import { UserError } from '../../util/errors.js';
import { isKnownColumn, plainName } from '../names.js';
import { namedColumns, templatesOf } from '../spec.js';
import type { Reading } from '../spec.js';
import { isMostly } from '../stray.js';
import { placeholdersOf } from '../template.js';
import { settingFor } from './dialect.js';
import { LONGEST_ROW, rowTooLong, Spool } from './spool.js';

const DELIMITERS = ['\t', ';', ',', '|'];
/** For a table of one column, whose text may hold any of those. */
const NO_DELIMITER = '\x1f';
const TOTALS = /^\s*(grand )?totals?:?\s+-?\d[-\d.,\s]*$/i;
const SAMPLED_RECORDS = 40;
const MOST_COLUMNS = 20_000;
const TOLERANT: Options = { record_delimiter: '\n', relax_column_count: true, relax_quotes: true };

interface Parsed {
  record: string[];
  raw: string;
}

const isFilled = (cell: string): boolean => cell.trim() !== '';
const widthOf = (cells: string[]): number => cells.findLastIndex(isFilled) + 1;

/** The header names most known columns, and the rows below are as wide as it. `skipped` records stand above it. */
function findHeader(sample: string, file: string, reading: Reading) {
  const stated = reading.delimiter ?? /^"?sep=(.)"?\n/i.exec(sample)?.[1];
  const placeholders = Object.values(templatesOf(reading)).flatMap((text = '') => placeholdersOf(text, () => true));
  const mentioned = [...namedColumns(reading).map(([, name]) => name), ...placeholders];
  const expected = new Set(mentioned.map(plainName));
  const candidates = (stated ? [stated] : DELIMITERS).flatMap((delimiter) => {
    const records = parseAll(sample, { ...TOLERANT, delimiter, to: SAMPLED_RECORDS, skip_records_with_error: true });
    const isInName = delimiter === '\t' && /\.tsv(\.gz)?$/i.test(file);
    return records.map((cells, skipped) => {
      const below = records.slice(skipped + 1).filter((record) => record.some(isFilled));
      const named = new Set(cells.filter((cell) => isKnownColumn(cell) || expected.has(plainName(cell)))).size;
      const fits = widthOf(cells) > 1 && isMostly(below, ({ length }) => length === cells.length);
      return {
        cells,
        delimiter: stated ?? (cells.length > 1 ? delimiter : NO_DELIMITER),
        skipped,
        rank: 4 * named + (fits ? 2 + Number(isInName) : 0),
      };
    });
  });
  return candidates
    .filter(({ cells }) => cells.some(isFilled))
    .sort((a, b) => b.rank - a.rank || a.skipped - b.skipped || b.cells.length - a.cells.length)[0];
}

/** Tolerating `5" nails` also lets a forgotten closing quote swallow the rows below it. Then quotes are not doubled. */
const swallowsRows = ({ record, raw }: Parsed): boolean =>
  record.some((cell) => cell.startsWith('"') && cell.includes('\n') && !raw.includes(cell.replaceAll('"', '""')));

function headerNames(cells: string[], file: string, line: number): string[] {
  if (cells.length > MOST_COLUMNS)
    throw new UserError(`a table may have at most ${MOST_COLUMNS} columns.`, { file, line });
  const names = cells.map((cell) => cell.trim());
  const repeated = names.find((name, at) => name !== '' && names.indexOf(name) !== at);
  if (repeated !== undefined) throw new UserError(`two columns are named "${repeated}". Rename one.`, { file, line });
  return names;
}

export async function readCsv(pieces: AsyncIterable<string>, sample: string, file: string, reading: Reading) {
  const { cells: header = [], delimiter = ',', skipped = 0 } = findHeader(sample, file, reading) ?? {};
  // In hand-typed files a space follows each delimiter.
  const padded = widthOf(header) > 1 && header.slice(1, widthOf(header)).every((cell) => cell.startsWith(' '));
  const spool = new Spool(file);
  let names: string[] = [];
  let seen = 0;
  let line = 1;
  const unclosedQuote = (): UserError =>
    new UserError('a quote (") that opens a cell is never closed. Inside a cell, write a quote as "".', { file, line });

  function take(cells: string[]): void {
    if (seen === skipped) names = headerNames(cells, file, line);
    const repeatsHeader = cells.every((cell, at) => cell.trim() === names[at]);
    const closesFence = cells.length === 1 && cells[0] === '```';
    if (seen > skipped && cells.some(isFilled) && !repeatsHeader && !closesFence) {
      if (widthOf(cells) > widthOf(names)) {
        const counts = `this row has ${widthOf(cells)} cells, but the header names ${widthOf(names)}`;
        const remedy = `Put quotes around text that holds ${JSON.stringify(delimiter)}, or set ${settingFor('delimiter')}`;
        throw new UserError(`${counts}. ${remedy}.`, { file, line });
      }
      const named = names.flatMap((name, at) => (name === '' ? [] : [[name, cells[at] ?? ''] as const]));
      spool.add({ values: Object.fromEntries(named), line });
    }
    seen++;
    line += cells.join('').split('\n').length;
  }

  // Rows are taken as they are parsed, so that `line` is right when the parser fails.
  const parser = parse({
    ...TOLERANT,
    delimiter,
    ltrim: padded,
    raw: true,
    // It counts bytes, of which a character may take three.
    max_record_size: 3 * LONGEST_ROW,
    on_record(entry: unknown) {
      if (swallowsRows(entry as Parsed)) throw unclosedQuote();
      take((entry as Parsed).record);
      return null;
    },
  });
  try {
    await pipeline(pieces, parser.resume());
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    if (error.code === 'CSV_QUOTE_NOT_CLOSED') throw unclosedQuote();
    if (error.code === 'CSV_MAX_RECORD_SIZE') throw rowTooLong({ file, line });
    throw new UserError(`invalid CSV: ${error.message}`, { file, line });
  }
  const rows = spool.finish();
  const last = rows.at(rows.length - 1);
  if (last && TOTALS.test(Object.values(last.values).join(' ')))
    throw new UserError("the last row looks like a sheet's totals. Delete it, or move it up if it is data.", {
      file,
      line: last.line,
    });
  return { rows, delimiter };
}
