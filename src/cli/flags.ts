// The flags that commands share.
import { Command, InvalidArgumentError, Option } from 'commander';
import type { DeviceOptions } from '../device/open.js';
import { readStop } from '../model/stop-strings.js';
import type { StoreOptions } from '../store/store.js';

export interface CommonFlags extends StoreOptions {
  json?: boolean;
}

export type EngineFlags = CommonFlags & DeviceOptions;

export const MODEL_NAMES = 'a Hugging Face id, a folder, run, run@<step>, run@best or run@<stage>';

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number, at least 1.');
  return Number(text);
}

export function finiteNumber(text: string): number {
  if (text.trim() === '' || !Number.isFinite(Number(text))) throw new InvalidArgumentError('It must be a number.');
  return Number(text);
}

export function nonNegativeNumber(text: string): number {
  const value = text.trim() === '' ? NaN : Number(text);
  if (!(value >= 0 && value < Infinity)) throw new InvalidArgumentError('It must be a number, at least 0.');
  return value;
}

function threadCount(text: string): number {
  if (wholeNumber(text) > 1024) throw new InvalidArgumentError('It must be at most 1024.');
  return Number(text);
}

export const repeated = (value: string, earlier: string[] = []): string[] => [...earlier, value];
export const stopFlag = (): Option =>
  new Option(
    '--stop <text>',
    "a string that ends a completion (repeatable); '' turns off the run's and the bench's own",
  ).argParser((text, earlier: string[] = []) => [...earlier, readStop(text)].filter(Boolean));
export const commaSeparated = (value: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...value
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean),
];

/** A command with --json and --store. */
export function command(name: string, description: string): Command {
  return new Command(name)
    .description(description)
    .optionsGroup('Common options:')
    .option('--json', 'print one JSON document')
    .option('--store <dir>', 'where runs are kept (default: RLR_STORE, or ./runs)')
    .optionsGroup('Options:');
}

/** A command that runs a model, with --device and --threads too. */
export function engineCommand(name: string, description: string): Command {
  return command(name, description)
    .optionsGroup('Common options:')
    .addOption(
      new Option('--device <device>', 'what to compute on')
        .choices(['auto', 'cpu', 'cuda', 'gpu', 'tfjs'])
        .default('auto'),
    )
    .option('--threads <n>', 'processor threads (default: the available cores)', threadCount)
    .optionsGroup('Options:');
}

export const withFlag = (): Option =>
  new Option('--with <method>', 'lay a method over the recipe (repeatable)').argParser(commaSeparated);
export const setFlag = (): Option =>
  new Option('--set <key.path=value>', 'replace a value of the recipe (repeatable)').argParser(repeated);
