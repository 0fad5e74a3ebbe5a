// Where parsed rows go: into memory while they are few, and otherwise into a file from which each is read on demand.
// That file is a copy, so any format and encoding can be indexed, and editing the data cannot disturb a live run.
import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, readSync, unlinkSync, writeFileSync } from 'node:fs';
import { messageOf, RunError, UserError } from '../../util/errors.js';
import type { Place } from '../../util/errors.js';
import type { List } from '../../util/lazy-list.js';
import { cachePath } from '../../util/paths.js';
import type { Row, Values } from '../types.js';

/** In characters of JSON. */
export const LONGEST_ROW = 16_000_000;
const MOST_HELD = 16_000_000;
const WRITTEN_AT_ONCE = 1 << 18;
const WINDOW_BYTES = 1 << 16;

export const rowTooLong = (place: Place): UserError =>
  new UserError(`a row may have at most ${LONGEST_ROW} characters. Is a closing quote or bracket missing?`, place);

const closer = new FinalizationRegistry(closeSync);

/** It has no name, so it vanishes however the process ends. The system's temporary folder may be in memory. */
function openNameless(): number {
  mkdirSync(cachePath(), { recursive: true });
  const path = cachePath(`rows-${randomUUID()}`);
  const descriptor = openSync(path, 'wx+', 0o600);
  unlinkSync(path);
  return descriptor;
}

/** Row `n` is the bytes from `offsets[n]` to `offsets[n + 1]`. A line of 0 stands for none. */
function storedRows(descriptor: number, offsets: Float64Array, lines: Uint32Array): List<Row> {
  let window = Buffer.allocUnsafe(WINDOW_BYTES);
  let [from, to] = [0, 0];
  return {
    length: lines.length,
    at(index) {
      const [start, end] = [offsets[index], offsets[index + 1]];
      if (start === undefined || end === undefined) return undefined;
      if (start < from || end > to) {
        if (end - start > window.length) window = Buffer.allocUnsafe(end - start);
        [from, to] = [start, start + readSync(descriptor, window, 0, Math.max(WINDOW_BYTES, end - start), start)];
      }
      const values = JSON.parse(window.toString('utf8', start - from, end - from)) as Values;
      return { values, line: lines[index] || undefined };
    },
  };
}

export class Spool {
  private held: Row[] = [];
  private readonly offsets = [0];
  private readonly lines: number[] = [];
  private unwritten: string[] = [];
  private unwrittenLength = 0;
  private descriptor?: number;
  /** The file closes once nothing can read it. */
  private readonly owner = {};

  constructor(private readonly file: string) {}

  /** `json` parses to the row's values. */
  add(row: Row, json = JSON.stringify(row.values)): void {
    if (json.length > LONGEST_ROW) throw rowTooLong({ file: this.file, line: row.line });
    const fits = this.descriptor === undefined;
    if (fits) this.held.push(row);
    this.offsets.push(this.offsets.at(-1)! + Buffer.byteLength(json));
    this.lines.push(row.line ?? 0);
    this.unwritten.push(json);
    this.unwrittenLength += json.length;
    if (this.unwrittenLength > (fits ? MOST_HELD : WRITTEN_AT_ONCE)) this.write();
  }

  finish(): List<Row> {
    if (this.descriptor === undefined) return this.held;
    this.write();
    const rows = storedRows(this.descriptor, Float64Array.from(this.offsets), Uint32Array.from(this.lines));
    return Object.assign(rows, { owner: this.owner });
  }

  private write(): void {
    try {
      if (this.descriptor === undefined) closer.register(this.owner, (this.descriptor = openNameless()));
      writeFileSync(this.descriptor, this.unwritten.join(''));
    } catch (error) {
      throw new RunError(
        `${this.file} is too large to hold in memory, and its working copy could not be written to ${cachePath()} ` +
          `(${messageOf(error)}). Make room there, or set RLR_CACHE to another folder.`,
      );
    }
    [this.held, this.unwritten, this.unwrittenLength] = [[], [], 0];
  }
}
