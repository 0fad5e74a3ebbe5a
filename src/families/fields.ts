// Checked reading of a config.json.
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';

const MOST_LAYERS = 1024;

/** One map of the file. Its errors name the line of the key. */
export class Fields {
  constructor(
    readonly json: Record<string, unknown>,
    private readonly text: string,
    private readonly file: string,
    /** Where the map begins, from 1. A key that it lacks is reported there. */
    private readonly line = 0,
  ) {}

  private lineOf(key: string): number {
    const lines = this.text.split('\n');
    return lines.findIndex((content, at) => at + 1 >= this.line && content.includes(`"${key}"`)) + 1 || this.line;
  }

  refuse(key: string, problem: string): never {
    throw new UserError(problem, { file: this.file, line: this.lineOf(key) || undefined });
  }

  within(key: string): Fields {
    return new Fields(isRecord(this.json[key]) ? this.json[key] : {}, this.text, this.file, this.lineOf(key));
  }

  /** `defaults` stand for the keys that are absent. As in transformers, one that is null stays so. */
  withDefaults(defaults: Record<string, unknown>): Fields {
    const given = Object.entries(this.json).filter(([, value]) => value !== undefined);
    return new Fields({ ...defaults, ...Object.fromEntries(given) }, this.text, this.file, this.line);
  }

  with(changes: Record<string, unknown>): Fields {
    return new Fields({ ...this.json, ...changes }, this.text, this.file, this.line);
  }

  has(key: string): boolean {
    return (this.json[key] ?? null) !== null;
  }

  /** `what` says in words what `isItem` takes, and for what. */
  list<Item>(key: string, length: number, isItem: (item: unknown) => item is Item, what: string): Item[] {
    const value = this.json[key];
    const fits = Array.isArray(value) && value.length === length && value.every(isItem);
    return fits ? value : this.refuse(key, `"${key}" must give ${what}.`);
  }

  positive(key: string, fallback?: unknown): number {
    const value = this.json[key] ?? fallback;
    return typeof value === 'number' && value > 0 ? value : this.refuse(key, `"${key}" must be a positive number.`);
  }

  whole(key: string, fallback?: number): number {
    const value = this.positive(key, fallback);
    const fits = Number.isInteger(value) && value <= 2 ** 24;
    return fits ? value : this.refuse(key, `"${key}" must be a whole number below 2^24.`);
  }

  layers(key: string, fallback?: number): number {
    const value = this.whole(key, fallback);
    return value <= MOST_LAYERS ? value : this.refuse(key, `a model may have at most ${MOST_LAYERS} layers.`);
  }

  flag(key: string, fallback: boolean): boolean {
    this.require(key, fallback, !fallback);
    return (this.json[key] ?? fallback) === true;
  }

  /** The first of `allowed` is the default. */
  require(key: string, ...allowed: unknown[]): void {
    const value = this.json[key] ?? allowed[0];
    if (!allowed.includes(value)) this.refuse(key, `models with "${key}": ${JSON.stringify(value)} are not supported.`);
  }
}
