// A search corpus as passages: from a table, a map of titles to texts, a text file, or a folder of those.
import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { filesUnder } from '../util/folder.js';
import { readText } from '../util/read-text.js';
import type { Supervision } from '../util/reporter.js';
import { columnNames, isTexts, parseCell, textOf, valueAt } from './names.js';
import { parseJson } from '../util/literal.js';
import { DATA_FILE, openRows } from './rows.js';

export interface Passage {
  /** May be empty. */
  title: string;
  text: string;
}

export interface CorpusReading {
  fields?: { title?: string; text?: string };
  /** Longer texts are cut into several passages. */
  characters: number;
  encoding?: string;
}

const TEXT_NAMES = ['contents', 'text', 'passage', 'content', 'body', 'paragraph', 'context', 'document'];
const TITLE_NAMES = ['title', 'heading', 'name'];
const TEXT_FILE = /\.(txt|text|md|markdown|rst)$/i;

const LARGEST_MAP_BYTES = 256_000_000;
/** Where to cut a long text, best first. */
const BREAKS = [/\n\s*\n/g, /[.!?]\s|[。！？\n]/g, /\s/g];

const decodingOf = ({ encoding }: CorpusReading) => ({ encoding, setting: 'the search tool\'s "encoding"' });

/** A text, or a list of its sentences. */
const joined = (value: unknown): string | undefined =>
  isTexts(value) ? value.map((sentence) => sentence.trim()).join(' ') : textOf(value);

/** HotpotQA's `context`: [[title, sentences], ...] in the authors' files, and {title, sentences} on the hub. */
function contextPassages(cell: unknown): Passage[] | undefined {
  const context = parseCell(cell);
  const { title: titles, sentences } = isRecord(context) ? context : ({} as Record<string, unknown>);
  const pairs: unknown =
    isTexts(titles) && Array.isArray(sentences)
      ? titles.map((title, at): unknown[] => [title, sentences[at]])
      : context;
  const isPair = (pair: unknown): pair is [string, string[]] =>
    Array.isArray(pair) && typeof pair[0] === 'string' && isTexts(pair[1]);
  if (!Array.isArray(pairs) || !pairs.every(isPair)) return undefined;
  return pairs.map(([title, own]) => ({ title, text: joined(own)! }));
}

/** Search-R1's `contents`: the title on the first line, often in quotes, and then the text. */
function fromContents(contents: string): Passage {
  const [, title, text] = /^(.*)\n([^]*\S[^]*)$/.exec(contents) ?? [];
  return title === undefined
    ? { title: '', text: contents }
    : { title: title.trim().replace(/^"(.*)"$/, '$1'), text: text! };
}

/** Undefined where the row has no column of text. */
export function passagesIn(
  values: Record<string, unknown>,
  fields: CorpusReading['fields'] = {},
): Passage[] | undefined {
  const titles = (fields.title ? [fields.title] : TITLE_NAMES).map((name) => textOf(valueAt(values, name)));
  const title = titles.find((one) => one !== undefined);
  for (const name of fields.text ? [fields.text] : TEXT_NAMES) {
    const cell = valueAt(values, name);
    const [listed, text] = [contextPassages(cell), joined(cell)];
    if (listed?.length) return listed;
    if (text === undefined) continue;
    const headed = name === 'contents' ? fromContents(text) : undefined;
    return [headed && (title ?? headed.title) === headed.title ? headed : { title: title ?? '', text }];
  }
  return undefined;
}

/** A JSON file of {title: text or sentences}, which the table reader would take for one row, or for columns. */
function titleMap(file: string, reading: CorpusReading): Passage[] | undefined {
  const small = (statSync(file, { throwIfNoEntry: false })?.size ?? Infinity) <= LARGEST_MAP_BYTES;
  if (!/\.json$/i.test(file) || reading.fields?.text || !small) return undefined;
  // Comments and code fences are skipped, as in any data file.
  const text = readText(file, LARGEST_MAP_BYTES, decodingOf(reading)).replace(/(?<![^\r\n])(\/\/|#|```).*/g, '');
  let whole: unknown;
  try {
    if (/^\s*\{/.test(text)) whole = parseJson(text).value;
  } catch {
    // It may be JSON Lines. If it is broken, the table reader says where.
  }
  if (!isRecord(whole) || TEXT_NAMES.some((name) => Object.hasOwn(whole, name))) return undefined;
  const entries = Object.entries(whole).filter(([, value]) => value !== null);
  if (!entries.every(([, value]) => typeof value === 'string' || isTexts(value))) return undefined;
  return entries.map(([title, value]) => ({ title, text: joined(value)! }));
}

async function* readTable(file: string, reading: CorpusReading, supervision: Supervision): AsyncGenerator<Passage> {
  const { fields } = reading;
  // Naming the columns helps to find a CSV file's header.
  const template = [fields?.text, fields?.title, ...TEXT_NAMES, ...TITLE_NAMES]
    .map((name) => `{${name ?? ''}}`)
    .join('');
  const rows = await openRows(file, supervision, { template, decimal: 'point', ...decodingOf(reading) });
  let [textless, titled] = [0, false];
  for (let at = 0; at < rows.length; at++) {
    const { values } = rows.at(at)!;
    const passages = passagesIn(values, fields);
    titled ||= !fields?.title || valueAt(values, fields.title) !== undefined;
    if (!passages?.some(({ text }) => text.trim())) textless++;
    yield* passages ?? [];
  }
  const has = `It has: ${columnNames(rows).slice(0, 20).join(', ')}.`;
  if (!titled) throw new UserError(`no row has the column "${fields!.title}". ${has}`, { file });
  if (textless === rows.length) {
    const wanted = fields?.text ? `"${fields.text}"` : `named ${TEXT_NAMES.join(', ')}, or as fields.text says`;
    throw new UserError(`no row has text in a column ${wanted}. ${has}`, { file });
  }
  if (textless > 0) supervision.reporter.warn(`${file}: ${textless} of its rows have no text, and are left out.`);
}

function* pieces({ title, text }: Passage, longest: number): Generator<Passage> {
  for (let rest = text.trim(); rest;) {
    let cut = rest.length;
    if (cut > longest) {
      const head = rest.slice(0, longest).replace(/[\ud800-\udbff]$/, '');
      const lastBreaks = BREAKS.map((pattern) => [...head.matchAll(pattern)].at(-1));
      cut =
        lastBreaks.map((match) => (match ? match.index + match[0].length : 0)).find((at) => at > longest / 2) ??
        head.length;
    }
    yield { title: title.trim(), text: rest.slice(0, cut).trimEnd() };
    rest = rest.slice(cut).trimStart();
  }
}

function filesOf(source: string, { reporter }: Supervision): { path: string; name: string }[] {
  if (!statSync(source, { throwIfNoEntry: false })?.isDirectory()) return [{ path: source, name: basename(source) }];
  const names = filesUnder(source);
  const unread = names.filter((name) => !TEXT_FILE.test(name) && !DATA_FILE.test(name));
  if (unread.length > 0)
    reporter.warn(
      `${source}: ${unread.length} of its files, such as ${unread[0]}, are neither text nor data, and are left out.`,
    );
  const skipped = new Set(unread);
  return names.filter((name) => !skipped.has(name)).map((name) => ({ path: join(source, name), name }));
}

/** `source` is a file, a folder or an hf:// address. A text file's title is its name. */
export async function* readCorpus(
  source: string,
  reading: CorpusReading,
  supervision: Supervision,
): AsyncGenerator<Passage> {
  for (const { path, name } of filesOf(source, supervision)) {
    const documents = TEXT_FILE.test(name)
      ? [
          {
            title: name.replace(TEXT_FILE, ''),
            text: readText(path, undefined, decodingOf(reading)).replace(/\r\n?/g, '\n'),
          },
        ]
      : (titleMap(path, reading) ?? readTable(path, reading, supervision));
    for await (const document of documents) yield* pieces(document, reading.characters);
  }
}
