// JSON Lines, a JSON array, and the other layouts that pandas and hub datasets give a table in JSON.
import { isRecord } from '../../util/collections.js';
import { messageOf, UserError } from '../../util/errors.js';
import type { List } from '../../util/lazy-list.js';
import { isChat } from '../chat.js';
import { isKnownColumn } from '../names.js';
import type { Row, Values } from '../types.js';
import { parseJson } from '../../util/literal.js';
import { LONGEST_ROW, rowTooLong, Spool } from './spool.js';

/** A table that is written as one object is parsed whole, and V8's strings end a little above this. */
const LONGEST_TABLE = 500_000_000;
const DEEPEST = 200;
const PLAIN_TEXT = /[^"\\\n]*/y;

function adviceFor(text: string, cause: string): string {
  if (/escape/i.test(cause)) return ' In JSON a backslash is written twice, as in "\\\\sqrt{2}".';
  if (/^\{\s*['“‘\w]/.test(text)) return ' JSON needs straight double quotes (") around names and text.';
  return '';
}

interface Parsed {
  row: Row;
  /** Strict JSON for its values. */
  json: string;
}

function parseObject(text: string, file: string, line: number): Parsed {
  try {
    const { value, strict } = parseJson(text);
    return { row: { values: value as Values, line }, json: strict };
  } catch (error) {
    const cause = messageOf(error).replace(/( in JSON at|, (\.\.\.)?"| \(\d+:\d+\)).*/s, '');
    const linesBefore = text.slice(0, (error as { pos?: number }).pos ?? 0).split('\n').length - 1;
    throw new UserError(`invalid JSON: ${cause}.${adviceFor(text, cause)}`, { file, line: line + linesBefore });
  }
}

/** Finds each outermost object in a stream of text, whether the objects stand alone or in an array. */
class ObjectScanner {
  private readonly spool: Spool;
  private objects = 0;
  private sawArray = false;
  /** The first object, for as long as it may be the whole table. */
  private lone?: Parsed;
  /** The open array's objects, where it is a bare chat list and so one row. */
  private turns: Values[] = [];
  private line = 1;
  private arrayLine: number | undefined;
  private objectLine = 0;
  private depth = 0;
  private lists = 0;
  private within: 'structure' | 'string' | 'escape' | 'comment' = 'structure';
  /** The open object's text from earlier pieces. */
  private pending = '';

  constructor(private readonly file: string) {
    this.spool = new Spool(file);
  }

  push(text: string): void {
    let start = 0;
    for (let at = 0; at < text.length; at++) {
      if (this.within === 'string') {
        PLAIN_TEXT.lastIndex = at;
        PLAIN_TEXT.test(text);
        at = PLAIN_TEXT.lastIndex;
        if (at === text.length) break;
      }
      if (this.depth + this.lists > DEEPEST) this.fail(`a row may nest at most ${DEEPEST} deep.`);
      const char = text[at]!;
      if (char === '\n') this.endLine();
      else if (this.within === 'string') this.within = char === '"' ? 'structure' : char === '\\' ? 'escape' : 'string';
      else if (this.within === 'escape') this.within = 'string';
      else if (this.within === 'comment') continue;
      else if (char === '{') {
        if (this.depth++ > 0) continue;
        start = at;
        this.objectLine = this.line;
      } else if (this.depth === 0) this.betweenObjects(char);
      else if (char === '"') this.within = 'string';
      else if (char === '[') this.lists++;
      else if (char === ']') this.lists--;
      else if (char === '}' && --this.depth === 0) {
        this.take(parseObject(this.pending + text.slice(start, at + 1), this.file, this.objectLine));
        this.pending = '';
      }
    }
    if (this.depth > 0) this.pending += text.slice(start);
    const place = { file: this.file, line: this.objectLine };
    if (this.pending.length > LONGEST_ROW && !this.mayBeTable()) throw rowTooLong(place);
    if (this.pending.length > LONGEST_TABLE) {
      throw new UserError(`one object may have at most ${LONGEST_TABLE} characters. Write a row on each line.`, place);
    }
  }

  end(): List<Row> {
    if (this.depth > 0) this.fail('the "{" on this line is never closed. Is the file cut short?', this.objectLine);
    if (this.arrayLine) this.fail('the "[" on this line is never closed. Is the file cut short?', this.arrayLine);
    const inside = this.lone && !this.sawArray ? rowsInside(this.lone.row.values) : undefined;
    if (inside) for (const values of inside) this.spool.add({ values });
    else this.release();
    return this.spool.finish();
  }

  private mayBeTable(): boolean {
    return this.objects === 0 && !this.sawArray;
  }

  private take(parsed: Parsed): void {
    const { values } = parsed.row;
    const isTurn = this.arrayLine === this.objectLine && isChat([values]) && ('content' in values || 'value' in values);
    if (isTurn && !Object.keys(values).some(isKnownColumn)) return void this.turns.push(values);
    this.release();
    if (this.mayBeTable()) this.lone = parsed;
    else this.spool.add(parsed.row, parsed.json);
    this.objects++;
  }

  private release(): void {
    if (this.lone) this.spool.add(this.lone.row, this.lone.json);
    this.lone = undefined;
  }

  private endLine(): void {
    if (this.within === 'string' || this.within === 'escape') {
      this.fail('a quote (") is not closed on this line. Inside text, write a quote as \\" and a line break as \\n.');
    }
    this.within = 'structure';
    this.line++;
  }

  private endArray(): void {
    if (this.turns.length > 0) this.spool.add({ values: { messages: this.turns.splice(0) }, line: this.arrayLine });
    this.arrayLine = undefined;
  }

  private betweenObjects(char: string): void {
    if (char === '[' && !this.arrayLine) [this.arrayLine, this.sawArray] = [this.line, true];
    else if (char === ']' && this.arrayLine) this.endArray();
    else if ('#/`'.includes(char)) this.within = 'comment';
    else if (!/[\s,]/.test(char)) {
      this.fail(`found ${JSON.stringify(char)} where a row should start. Each row is an object, like {"prompt": ...}.`);
    }
  }

  private fail(cause: string, line = this.line): never {
    throw new UserError(`invalid JSON: ${cause}`, { file: this.file, line });
  }
}

const isRowList = (value: unknown): value is Values[] =>
  Array.isArray(value) && value.length > 0 && value.every(isRecord) && !isChat(value);

const isColumn = (value: unknown): value is Record<string, unknown> =>
  Array.isArray(value) ? !isChat(value) : isRecord(value) && Object.keys(value).every((key) => /^\d+$/.test(key));

/** The rows of a table that is written as one object, or undefined if the object is itself a row. */
function rowsInside(whole: Values): Values[] | undefined {
  const entries = Object.entries(whole);
  const { columns, data } = whole;
  if (Array.isArray(columns) && Array.isArray(data) && data.every(Array.isArray)) {
    return data.map((cells) => Object.fromEntries(columns.map((name, at) => [String(name), cells[at]])));
  }
  if (entries.length === 0) return undefined;
  if (!entries.some(([name]) => isKnownColumn(name))) {
    const lists = entries.filter((entry): entry is [string, Values[]] => isRowList(entry[1]));
    if (lists.length === 1) return lists[0]![1];
    if (lists.length > 1) return lists.flatMap(([split, rows]) => rows.map((row) => ({ split, ...row })));
    const byId = entries.filter((entry): entry is [string, Values] => isRecord(entry[1]) && !isColumn(entry[1]));
    if (byId.length === entries.length) return byId.map(([id, row]) => ({ id, ...row }));
  }
  const table = entries.filter((entry): entry is [string, Values] => isColumn(entry[1]));
  const lengths = new Set(table.map(([, cells]) => Object.keys(cells).length));
  if (table.length < entries.length || lengths.size > 1) return undefined;
  return Object.keys(table[0]![1]).map((at) => Object.fromEntries(table.map(([name, cells]) => [name, cells[at]])));
}

export async function readJson(pieces: AsyncIterable<string>, file: string): Promise<List<Row>> {
  const scanner = new ObjectScanner(file);
  for await (const piece of pieces) scanner.push(piece);
  return scanner.end();
}
