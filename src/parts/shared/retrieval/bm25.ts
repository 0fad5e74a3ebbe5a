// BM25 over an FTS5 index. Scores are those of FTS5's bm25(), but are added up here from its postings: a MATCH on a
// common word would score nearly every row in SQL, and would read the query as an expression.
import Database from 'better-sqlite3';
import type { Passage } from '../../../data/corpus.js';
import { breathe } from '../../../util/breathe.js';
import { hashValue } from '../../../util/hash.js';

const [K1, B, LEAST_IDF] = [1.2, 0.75, 1e-6];
/** A term that occurs more often than this has its postings unpacked when the index is built. */
const COMMON_FROM = 500;
const WORDS = `text, content='', tokenize='porter unicode61 remove_diacritics 2'`;

const SCHEMA = `
  CREATE TABLE passages (id INTEGER PRIMARY KEY, title TEXT NOT NULL, text TEXT NOT NULL);
  CREATE VIRTUAL TABLE words USING fts5(${WORDS});
  CREATE VIRTUAL TABLE terms USING fts5vocab(words, row);
  CREATE VIRTUAL TABLE occurrences USING fts5vocab(words, instance);
  CREATE TABLE common (term TEXT PRIMARY KEY, postings BLOB NOT NULL);
  CREATE TABLE lengths (words BLOB NOT NULL);`;

/** Changes with the layout, so that no cached index is misread. */
export const INDEX_FORMAT = hashValue([SCHEMA, COMMON_FROM, 1]);

/** FTS5 finds no words in scripts that have no spaces, so each of their characters is one. */
const spaced = (text: string): string => text.replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, ' $& ');

const toBlob = ({ buffer, byteOffset, byteLength }: Uint32Array): Buffer => Buffer.from(buffer, byteOffset, byteLength);
const fromBlob = (blob: Buffer): Uint32Array =>
  blob.byteOffset % 4 === 0
    ? new Uint32Array(blob.buffer, blob.byteOffset, blob.length / 4)
    : new Uint32Array(new Uint8Array(blob).buffer);

/** Gives a term's postings: each passage that holds it, followed by how often. */
function postingsReader(database: Database.Database): (term: string) => Uint32Array {
  const occurrences = database.prepare('SELECT json_group_array(doc) FROM occurrences WHERE term = ?').pluck();
  return (term) => {
    const ids = JSON.parse(occurrences.get(term) as string) as number[];
    const postings = new Uint32Array(2 * ids.length);
    let end = 0;
    for (const id of ids) {
      if (end === 0 || postings[end - 2] !== id) postings[(end += 2) - 2] = id;
      postings[end - 1]!++;
    }
    return postings.subarray(0, end);
  };
}

/** Writes a new file, and returns the number of passages. One that repeats another is kept once. */
export async function buildIndex(path: string, passages: AsyncIterable<Passage> | Iterable<Passage>): Promise<number> {
  const database = new Database(path);
  try {
    database.exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN; ${SCHEMA}
      CREATE TEMP TABLE seen (hash TEXT PRIMARY KEY) WITHOUT ROWID;
      INSERT INTO words (words, rank) VALUES ('hashsize', 64000000);`);
    const see = database.prepare('INSERT OR IGNORE INTO seen VALUES (?)');
    const store = database.prepare('INSERT INTO passages VALUES (?, ?, ?)');
    const index = database.prepare('INSERT INTO words (rowid, text) VALUES (?, ?)');
    let count = 0;
    for await (const { title, text } of passages) {
      await breathe();
      if (see.run(hashValue([title, text]).slice(0, 24)).changes === 0) continue;
      store.run(count, title, text);
      index.run(BigInt(count++), spaced(`${title}\n${text}`));
    }
    database.exec(`INSERT INTO words (words) VALUES ('optimize')`);

    const [postingsOf, keep] = [postingsReader(database), database.prepare('INSERT INTO common VALUES (?, ?)')];
    for (const term of database.prepare('SELECT term FROM terms WHERE cnt > ?').pluck().all(COMMON_FROM) as string[]) {
      await breathe();
      keep.run(term, toBlob(postingsOf(term)));
    }
    // FTS5 keeps each row's number of words as a big-endian varint.
    const sizes = database.prepare('SELECT sz FROM words_docsize ORDER BY id').pluck().iterate() as Iterable<Buffer>;
    const lengths = Uint32Array.from(sizes, (bytes) => bytes.reduce((size, byte) => size * 128 + (byte & 127), 0));
    database.prepare('INSERT INTO lengths VALUES (?)').run(toBlob(lengths));
    database.exec('COMMIT');
    return count;
  } finally {
    database.close();
  }
}

/** The `count` highest scores above 0. Of equals, the earlier passage wins. */
function best(scores: Float64Array, count: number): number[] {
  const top: number[] = [];
  let bar = 0;
  for (let id = 0; id < scores.length; id++) {
    if (scores[id]! <= bar) continue;
    top.splice(top.findLastIndex((other) => scores[other]! >= scores[id]!) + 1, 0, id);
    if (top.length > count) top.pop();
    if (top.length === count) bar = scores[top.at(-1)!]!;
  }
  return top;
}

export class Bm25Index {
  private readonly database: Database.Database;
  /** Holds the query while FTS5 cuts it into terms, exactly as it did the passages. */
  private readonly scratch = new Database(':memory:');
  /** For each passage, k1 * (1 - b + b * length / mean length). */
  private readonly damping: Float64Array;
  private readonly statements;
  private readonly rarePostings: (term: string) => Uint32Array;

  constructor(path: string) {
    this.database = new Database(path, { readonly: true });
    const lengths = fromBlob(this.database.prepare('SELECT words FROM lengths').pluck().get() as Buffer);
    const meanLength = lengths.reduce((total, length) => total + length, 0) / lengths.length;
    this.damping = Float64Array.from(lengths, (length) => K1 * (1 - B + (B * length) / meanLength));
    this.scratch.exec(`CREATE VIRTUAL TABLE query USING fts5(${WORDS});
      CREATE VIRTUAL TABLE terms USING fts5vocab(query, row);`);
    this.rarePostings = postingsReader(this.database);
    this.statements = {
      clear: this.scratch.prepare(`INSERT INTO query (query) VALUES ('delete-all')`),
      write: this.scratch.prepare('INSERT INTO query (rowid, text) VALUES (1, ?)'),
      terms: this.scratch.prepare<[], string>('SELECT term FROM terms').pluck(),
      common: this.database.prepare<[string], Buffer>('SELECT postings FROM common WHERE term = ?').pluck(),
      passage: this.database.prepare<[number], Passage>('SELECT title, text FROM passages WHERE id = ?'),
    };
  }

  /** The best passages that hold any word of the query. */
  find(query: string, count: number): (Passage & { score: number })[] {
    const { damping, statements } = this;
    statements.clear.run();
    statements.write.run(spaced(query));
    const scores = new Float64Array(damping.length);
    for (const term of statements.terms.all()) {
      const blob = statements.common.get(term);
      const postings = blob ? fromBlob(blob) : this.rarePostings(term);
      const holders = postings.length / 2;
      const idf = Math.log((scores.length - holders + 0.5) / (holders + 0.5));
      const weight = (idf > 0 ? idf : LEAST_IDF) * (K1 + 1);
      for (let at = 0; at < postings.length; at += 2) {
        const id = postings[at]!;
        const times = postings[at + 1]!;
        scores[id]! += (weight * times) / (times + damping[id]!);
      }
    }
    return best(scores, count).map((id) => ({ ...statements.passage.get(id)!, score: scores[id]! }));
  }

  close(): void {
    this.database.close();
    this.scratch.close();
  }
}
