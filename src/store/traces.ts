// Rollouts that wait in a part's state carry their traces, which can outgrow the longest string that JSON can be. So a
// checkpoint holds their bytes in a file of their own, and its state holds their places there.
import { appendFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { withFile } from '../checkpoint/safetensors.js';
import type { Trace } from '../model/trace.js';
import { isRecord } from '../util/collections.js';
import { UserError } from '../util/errors.js';

const FILE = 'traces.bin';

/** In bytes. The ids come first, and then the choices. */
type Place = [start: number, length: number, idsLength: number, checksum: number];

const isTrace = (key: string, value: unknown): value is Trace =>
  key === 'trace' && isRecord(value) && typeof value.ids === 'string' && typeof value.choices === 'string';

export function stringifyBesideTraces(folder: string, state: unknown): string {
  let end = 0;
  return JSON.stringify(state, (key, value: unknown) => {
    if (!isTrace(key, value)) return value;
    const ids = Buffer.from(value.ids, 'base64');
    const bytes = Buffer.concat([ids, Buffer.from(value.choices, 'base64')]);
    const place: Place = [end, bytes.length, ids.length, crc32(bytes)];
    appendFileSync(join(folder, FILE), bytes);
    end += bytes.length;
    return { [FILE]: place };
  });
}

export function parseBesideTraces(folder: string, text: string): unknown {
  const file = join(folder, FILE);
  return JSON.parse(text, (key, value: unknown) => {
    if (key !== 'trace' || !isRecord(value) || !Array.isArray(value[FILE])) return value;
    const [start, length, idsLength, checksum] = value[FILE] as Place;
    const bytes = Buffer.alloc(length);
    withFile(file, 'r', (descriptor) => readSync(descriptor, bytes, 0, length, start));
    if (crc32(bytes) !== checksum) throw new UserError('this file is damaged.', { file });
    return { ids: bytes.toString('base64', 0, idsLength), choices: bytes.toString('base64', idsLength) };
  });
}
