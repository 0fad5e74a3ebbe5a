// Results go to stdout, and everything else to stderr. Text from data or a model never reaches a terminal raw.
import stringWidth from 'string-width';
import { hideSecrets, secretMask } from '../util/secrets.js';
import { printable } from '../util/terminal-text.js';
import { shellWord } from '../util/text.js';
import type { CommonFlags } from './flags.js';

/** A stretch of a line. `style` holds the numbers of an ANSI style, which only a terminal that shows colour is sent. */
export interface Styled {
  text: string;
  style?: readonly number[];
}

export type Line = string | readonly Styled[];

function showsColour(): boolean {
  const { NO_COLOR, FORCE_COLOR } = process.env;
  if (FORCE_COLOR !== undefined) return FORCE_COLOR !== '0';
  return !NO_COLOR && process.stdout.isTTY && process.stdout.hasColors(256);
}

function render(line: Line): string {
  if (typeof line === 'string') return printable(line);
  const coloured = showsColour();
  return line
    .map(({ text, style }) =>
      coloured && style ? `\x1b[${style.join(';')}m${printable(text)}\x1b[0m` : printable(text),
    )
    .join('');
}

let isPrintingResult = false;

/** Whatever this process prints from now on, a user's own part too, is without secrets. Results are data, and the rest messages. */
export function maskOutput(): void {
  for (const stream of [process.stdout, process.stderr]) {
    const write = stream.write.bind(stream) as (chunk: string | Uint8Array, ...rest: unknown[]) => boolean;
    const hide = (text: string): string => (isPrintingResult ? secretMask()(text) : hideSecrets(text));
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) =>
      write(
        typeof chunk === 'string' ? hide(chunk) : Buffer.from(hide(Buffer.from(chunk).toString('latin1')), 'latin1'),
        ...rest,
      );
  }
}

function writeResult(text: string): void {
  isPrintingResult = true;
  process.stdout.write(text);
  isPrintingResult = false;
}

/** Prints `result` as JSON under --json, and otherwise the lines that `describe` makes of it. */
export function print<Result>({ json }: CommonFlags, result: Result, describe: (result: Result) => Line[]): void {
  // JSON leaves some control characters as they are, and a terminal would obey them.
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const text = json
    ? JSON.stringify(result).replace(/[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g, escape)
    : describe(result).map(render).join('\n');
  writeResult(`${text}\n`);
}

/** A piece of a result that is still growing. */
export const printText = (text: string): void => writeResult(printable(text));

export function printError(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

/** In a terminal's columns, of which a Chinese character takes two. */
export const widthOf = (text: string): number => stringWidth(printable(text));

export const padded = (text: string, width: number): string => text + ' '.repeat(Math.max(0, width - widthOf(text)));

/** Aligned columns. The first row is the heading. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, widthOf(cell))));
  return rows.map((row) =>
    row
      .map((cell, column) => padded(cell, widths[column]!))
      .join('  ')
      .trimEnd(),
  );
}

export const indent = (lines: string[]): string[] => lines.map((line) => line && `  ${line}`);

export const fraction = (value: number): string => value.toFixed(3);
export const percent = (value: number): string => `${(100 * value).toFixed(value > 0 && value < 0.01 ? 1 : 0)}%`;
export const interval = ([low, high]: readonly [number, number]): string => `[${fraction(low)}, ${fraction(high)}]`;
export const withInterval = (value: number, bounds: readonly [number, number]): string =>
  `${fraction(value)}  95% interval ${interval(bounds)}`;

export function duration(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole < 60) return `${whole}s`;
  const twoDigits = (value: number): string => String(value).padStart(2, '0');
  if (whole < 3600) return `${Math.floor(whole / 60)}m${twoDigits(whole % 60)}s`;
  return `${Math.floor(whole / 3600)}h${twoDigits(Math.floor(whole / 60) % 60)}m`;
}

/** The flag that a suggested command needs to find the same store. */
export function storeFlag({ store }: CommonFlags): string {
  return store === undefined ? '' : ` --store ${shellWord(store)}`;
}
