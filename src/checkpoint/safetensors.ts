// The safetensors format: a little-endian 64-bit header length, a JSON header, then the tensors' bytes.
import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { isRecord, range } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { sizeOf } from '../nn/parameters.js';
import type { TensorReader, TensorSpec } from '../nn/parameters.js';

const LARGEST_HEADER_BYTES = 100_000_000;
const MOST_DIMENSIONS = 8;
const CHUNK_ELEMENTS = 1 << 20;
const ELEMENT_BYTES: Record<string, number> = { F32: 4, F16: 2, BF16: 2 };

interface Entry {
  file: string;
  dtype: string;
  shape: unknown[];
  /** Byte offsets in the file. */
  start: number;
  end: number;
}

function withFile<T>(path: string, flags: string, use: (descriptor: number) => T): T {
  const descriptor = openSync(path, flags);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function readHeader(file: string): [string, Entry][] {
  const damaged = (problem: string): UserError => new UserError(`not a whole safetensors file: ${problem}.`, { file });
  return withFile(file, 'r', (descriptor) => {
    const { size } = fstatSync(descriptor);
    const prefix = Buffer.alloc(8);
    readSync(descriptor, prefix, 0, 8, 0);
    const length = Number(prefix.readBigUInt64LE());
    if (prefix.toString() === 'version ') throw damaged('it is a Git LFS pointer; run `git lfs pull`');
    if (8 + length > size) throw damaged(`its header claims ${length} bytes`);
    if (length > LARGEST_HEADER_BYTES)
      throw damaged(`its header claims ${length} bytes, and may have at most ${LARGEST_HEADER_BYTES}`);
    const text = Buffer.alloc(length);
    readSync(descriptor, text, 0, length, 8);
    let header: unknown;
    try {
      header = JSON.parse(text.toString());
    } catch {
      throw damaged('its header is not JSON');
    }
    if (!isRecord(header)) throw damaged('its header is not a map');

    return Object.entries(header)
      .filter(([name]) => name !== '__metadata__')
      .map(([name, entry]) => {
        const { dtype, shape, data_offsets: offsets } = isRecord(entry) ? entry : {};
        const [start, end] = (Array.isArray(offsets) ? offsets : []) as [number, number];
        const described = typeof dtype === 'string' && Array.isArray(shape) && [start, end].every(Number.isSafeInteger);
        if (!described || start < 0 || end < start) throw damaged(`the entry for ${name} is malformed`);
        if (shape.length > MOST_DIMENSIONS || !shape.every(Number.isSafeInteger))
          throw damaged(`the shape of ${name} must be at most ${MOST_DIMENSIONS} whole numbers`);
        if (8 + length + end > size) throw damaged(`it ends before ${name} does`);
        return [name, { file, dtype, shape, start: 8 + length + start, end: 8 + length + end }];
      });
  });
}

function halfToFloat(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  const special = fraction === 0 ? Infinity : NaN;
  const magnitude =
    exponent === 0 ? fraction * 2 ** -14 : exponent === 31 ? special : (1 + fraction) * 2 ** (exponent - 15);
  return bits >> 15 ? -magnitude : magnitude;
}

let halfTable: Float32Array | undefined;

export function widen(dtype: string, halves: Uint16Array, into: Float32Array): void {
  if (dtype === 'BF16') {
    const bits = new Uint32Array(into.buffer, into.byteOffset, into.length);
    for (let index = 0; index < bits.length; index++) bits[index] = halves[index]! << 16;
  } else {
    const table = (halfTable ??= new Float32Array(1 << 16).map((_, bits) => halfToFloat(bits)));
    for (let index = 0; index < into.length; index++) into[index] = table[halves[index]!]!;
  }
}

export const tensorNamesIn = (file: string): string[] => readHeader(file).map(([name]) => name);

/** Reads tensors as float32 from one file or from a model's shards, a chunk at a time. */
export function openSafetensors(files: readonly string[]): TensorReader {
  const entries = new Map(files.flatMap(readHeader));
  const halves = new Uint16Array(CHUNK_ELEMENTS);
  return ({ name, shape }, into) => {
    // A model that was saved without its head, as GPT-2 was, lacks the first part of each name.
    const entry = entries.get(name) ?? entries.get(name.replace(/^(transformer|model)\./, ''));
    if (!entry) throw new UserError(`has no tensor ${name}.`, { file: files.join(', ') });
    const { file, dtype, start, end } = entry;
    const bytes = Object.hasOwn(ELEMENT_BYTES, dtype) ? ELEMENT_BYTES[dtype] : undefined;
    if (!bytes) throw new UserError(`${name} is stored as ${dtype}; rlr reads F32, F16 and BF16.`, { file });
    if (JSON.stringify(entry.shape) !== JSON.stringify(shape) || end - start !== into.length * bytes) {
      const found = `${JSON.stringify(entry.shape)} in ${end - start} bytes`;
      throw new UserError(`${name} has shape ${found}, but config.json implies ${JSON.stringify(shape)}.`, { file });
    }
    withFile(file, 'r', (descriptor) => {
      for (let done = 0; done < into.length; done += CHUNK_ELEMENTS) {
        const chunk = into.subarray(done, done + CHUNK_ELEMENTS);
        const wanted = chunk.length * bytes;
        const got = readSync(descriptor, dtype === 'F32' ? chunk : halves, 0, wanted, start + done * bytes);
        if (got < wanted) throw new UserError(`ended while ${name} was being read.`, { file });
        if (dtype !== 'F32') widen(dtype, halves, chunk);
      }
    });
  };
}

/** Node can neither write nor hash 2 GiB in one call. */
export function inPieces(values: Float32Array): Float32Array[] {
  const size = 1 << 28;
  return range(Math.ceil(values.length / size)).map((piece) => values.subarray(piece * size, (piece + 1) * size));
}

/** All that comes before the tensors' bytes. */
export function safetensorsHeader(tensors: readonly TensorSpec[], dtype: string): Buffer {
  const header: Record<string, unknown> = { __metadata__: { format: 'pt' } };
  let end = 0;
  for (const tensor of tensors) {
    const offsets = [end, (end += ELEMENT_BYTES[dtype]! * sizeOf(tensor))];
    header[tensor.name] = { dtype, shape: tensor.shape, data_offsets: offsets };
  }
  const json = JSON.stringify(header);
  const text = Buffer.from(json.padEnd(Math.ceil(json.length / 8) * 8));
  const prefix = Buffer.alloc(8);
  prefix.writeBigUInt64LE(BigInt(text.length));
  return Buffer.concat([prefix, text]);
}

/** `contents` come in the order of `tensors`, and each is written before the next is asked for. */
export async function writeSafetensors(
  file: string,
  tensors: readonly TensorSpec[],
  contents: AsyncIterable<{ values: Float32Array }> | Iterable<{ values: Float32Array }>,
): Promise<void> {
  const descriptor = openSync(file, 'w');
  try {
    writeFileSync(descriptor, safetensorsHeader(tensors, 'F32'));
    for await (const { values } of contents) for (const piece of inPieces(values)) writeFileSync(descriptor, piece);
  } finally {
    closeSync(descriptor);
  }
}
