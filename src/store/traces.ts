// Rollouts that wait in a part's state carry their traces, which can outgrow the longest string that JSON can be. So a
// checkpoint holds those in a file of their own, and its state holds their places there.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { deserialize, serialize } from 'node:v8';
import type { Trace } from '../model/trace.js';
import { isRecord } from '../util/collections.js';
import { codeOf, UserError } from '../util/errors.js';

const FILE = 'traces.bin';

type Stored = [ids: string, choices: Buffer][];

const isTrace = (key: string, value: unknown): value is Trace =>
  key === 'trace' && isRecord(value) && typeof value.ids === 'string' && typeof value.choices === 'string';

export function stringifyBesideTraces(folder: string, state: unknown): string {
  const traces: Stored = [];
  const text = JSON.stringify(state, (key, value: unknown) =>
    isTrace(key, value) ? { [FILE]: traces.push([value.ids, Buffer.from(value.choices, 'base64')]) - 1 } : value,
  );
  if (traces.length > 0) writeFileSync(join(folder, FILE), serialize(traces));
  return text;
}

function readTraces(file: string): Stored {
  try {
    return deserialize(readFileSync(file)) as Stored;
  } catch (error) {
    throw codeOf(error) ? error : new UserError('this file is damaged.', { file });
  }
}

export function parseBesideTraces(folder: string, text: string): unknown {
  let traces: Stored | undefined;
  return JSON.parse(text, (key, value: unknown) => {
    if (key !== 'trace' || !isRecord(value) || typeof value[FILE] !== 'number') return value;
    const [ids, choices] = (traces ??= readTraces(join(folder, FILE)))[value[FILE]]!;
    return { ids, choices: choices.toString('base64') };
  });
}
