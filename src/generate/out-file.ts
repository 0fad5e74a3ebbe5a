// The file of `rlr generate --out`. Rows are only ever added, in order, and each says what made it. So the file is its
// own record of how far the work has come, and whatever a kill leaves is a beginning of the whole.
import { appendFileSync, createReadStream, existsSync, mkdirSync, statSync, truncateSync } from 'node:fs';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { isChat } from '../data/chat.js';
import { cellAt, parseCell, plainName } from '../data/names.js';
import { ORIGIN } from '../data/types.js';
import type { Values } from '../data/types.js';
import { asMessages } from '../model/as-content.js';
import type { Message } from '../model/types.js';
import { DiskError } from '../util/disk.js';
import { UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { jsonIn } from '../util/json.js';
import { tryLock } from '../util/lock.js';
import type { Lock } from '../util/lock.js';
import { cachePath } from '../util/paths.js';
import { flush } from '../util/publish.js';
import { realPath } from '../util/real-path.js';
import type { Prompts } from './prompts.js';

/** Hashes of all that decides the rows. */
export type Provenance = Record<keyof typeof DIFFERENCES, string>;

const DIFFERENCES = { model: 'another model, or other tools', prompts: 'other prompts', settings: 'other settings' };
const HASH_DIGITS = 10;
const STAMP = /"generated_by":"(\w+)-(\w+)-(\w+)"/;
/** A reader would take the thought of the old completion for that of the new. */
const RESERVED = ['sample', 'generated_by', 'completion', 'finish', 'reasoning_content'];

export function checkOutName(path: string): void {
  if (!path) throw new UserError('--out must name a file.');
  if (/\.(csv|tsv|parquet|gz)$/i.test(path))
    throw new UserError('--out is written as JSON Lines. Give it a name that ends in .jsonl.', { file: path });
  if (existsSync(path) && !statSync(path).isFile())
    throw new UserError('--out must name a file, and this is none.', { file: path });
}

/** A column that has one of these names is kept as `original_<name>`. */
function makingRoom(columns: Values, names: readonly string[]): Values {
  const free = (name: string): string => (Object.hasOwn(columns, name) ? free(`original_${name}`) : name);
  const taken = new Set(names.map(plainName));
  return Object.fromEntries(
    Object.entries(columns).map(([name, value]) => [taken.has(plainName(name)) ? free(name) : name, value]),
  );
}

export class OutFile {
  /** Rows on the disk. */
  written = 0;
  private readonly stamp: string[];
  private readonly waiting = new Map<number, string>();
  private readonly lock: Lock;

  constructor(
    private readonly path: string,
    private readonly prompts: Prompts,
    private readonly samples: number,
    provenance: Provenance,
  ) {
    this.stamp = [provenance.model, provenance.prompts, provenance.settings].map((hash) => hash.slice(0, HASH_DIGITS));
    const lock = tryLock(cachePath('locks', hashValue(realPath(path))));
    if (!lock) throw new UserError('another rlr generate is writing this file.', { file: path });
    this.lock = lock;
  }

  /** All of a row's line that is known before its completion. */
  private headOf(row: number): string {
    const { problems, layout } = this.prompts;
    const problem = problems.at(Math.floor(row / this.samples))!;
    // A reader takes the replies in a whole conversation for what to train on, unless there is a prompt beside it.
    const hasReplies = layout && !layout.startsReply && isChat(parseCell(cellAt(problem.columns, layout.question)));
    const asked = hasReplies && problem.completion !== undefined && problem[ORIGIN]?.question;
    const own = asked ? { prompt: asMessages(asked) } : {};
    const columns = makingRoom(problem.columns, [...RESERVED, ...Object.keys(own)]);
    const known = { ...columns, ...own, sample: row % this.samples, generated_by: this.stamp.join('-') };
    return `${JSON.stringify(known).slice(0, -1)},`;
  }

  private refusal(line: string): UserError {
    const found = STAMP.exec(line)?.slice(1);
    const causes = Object.values(DIFFERENCES).filter((_, at) => found && found[at] !== this.stamp[at]);
    const own = causes.length > 0 ? `was made with ${causes.join(' and ')}` : 'has been changed since it was written';
    const fault = found || this.written > 0 ? own : 'exists, and rlr generate did not write it';
    const place = { file: this.path, line: this.written > 0 ? this.written + 1 : undefined };
    return new UserError(`this file ${fault}. Choose another --out, or delete it.`, place);
  }

  /** Counts the rows that are there, and drops one that was cut short. Any other content is refused, and left alone. */
  async recover(): Promise<void> {
    const { path } = this;
    if (!existsSync(path))
      return this.onDisk(() => (mkdirSync(dirname(path), { recursive: true }), appendFileSync(path, '')));
    const [{ size }, total] = [statSync(path), this.prompts.problems.length * this.samples];
    let whole = 0;
    // One character for each byte: a cut may fall inside a character, and U+2028 is no line break here.
    const input = createReadStream(path, 'latin1');
    try {
      for await (const line of createInterface({ input })) {
        if (this.written === total) throw this.refusal(line);
        const head = Buffer.from(this.headOf(this.written)).toString('latin1');
        const isCut = whole + line.length === size;
        if (isCut && (head.startsWith(line) || line.startsWith(head)))
          return this.onDisk(() => truncateSync(path, whole));
        if (!line.startsWith(head) || jsonIn(line) === undefined) throw this.refusal(line);
        whole += line.length + 1;
        this.written++;
      }
    } finally {
      input.destroy();
    }
    if (whole !== size) throw this.refusal('');
  }

  /** It waits for the rows before it. */
  add(row: number, completion: string | Message[] | null, finish: string): void {
    this.waiting.set(row, `${this.headOf(row)}${JSON.stringify({ completion, finish }).slice(1)}\n`);
    for (let line; (line = this.waiting.get(this.written)); this.waiting.delete(this.written++))
      this.onDisk(() => appendFileSync(this.path, line));
  }

  sync(): void {
    this.onDisk(() => flush(this.path));
  }

  close(): void {
    this.lock.release();
  }

  private onDisk(write: () => void): void {
    try {
      write();
    } catch (error) {
      throw new DiskError(this.path, error);
    }
  }
}
