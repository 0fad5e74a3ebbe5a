// The safetensors format: a little-endian 64-bit header length, a JSON header, then the tensors' bytes.
// rlr puts each tensor's checksum in the header's metadata, so it goes with every copy, and is checked at every read.
import { closeSync, fstatSync, openSync, readSync, writeFileSync, writeSync } from 'node:fs';
import { basename, dirname, sep } from 'node:path';
import { crc32 } from 'node:zlib';
import { isRecord, range } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { jsonIn } from '../util/json.js';
import { cachePath } from '../util/paths.js';
import { sizeOf } from '../nn/parameters.js';
import type { TensorReader, TensorSpec } from '../nn/parameters.js';
import { OWN_BASE, STATE_FILE, stageAdvice } from './files.js';
import { unwrappedName } from './wrapper-names.js';

const LARGEST_HEADER_BYTES = 100_000_000;
const MOST_DIMENSIONS = 8;
const CHUNK_ELEMENTS = 1 << 20;
const ELEMENT_BYTES: Record<string, number> = { F32: 4, F16: 2, BF16: 2 };
// A CRC finds damage, and is fast enough not to slow loading. Which weights a model has is told by their sha256.
const CHECKSUMS_KEY = 'rlr_crc32';

/** The files, by inode and time, that were checked as a whole and need not be again. */
const verified = new Set<string>();

/** The bytes of a file are not those that rlr wrote. */
export class DamagedFile extends UserError {}

interface Entry {
  file: string;
  dtype: string;
  shape: number[];
  /** Byte offsets in the file. */
  start: number;
  end: number;
  checksum?: unknown;
}

interface Header {
  entries: [string, Entry][];
  metadata: Record<string, unknown>;
  version: string;
}

const hex = (checksum: number): string => checksum.toString(16).padStart(8, '0');

function parseMetadata(file: string, metadata: Header['metadata'], key: string): Record<string, unknown> | undefined {
  if (metadata[key] === undefined) return undefined;
  const value = jsonIn(metadata[key] as string);
  if (value === undefined) throw new DamagedFile(`its metadata "${key}" is damaged.`, { file });
  return { ...(value as object) };
}

export function withFile<T>(path: string, flags: string, use: (descriptor: number) => T): T {
  const descriptor = openSync(path, flags);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

function readHeader(file: string): Header {
  const damaged = (problem: string): UserError =>
    new DamagedFile(`not a whole safetensors file: ${problem}.`, { file });
  return withFile(file, 'r', (descriptor) => {
    const { size, dev, ino, mtimeMs, ctimeMs } = fstatSync(descriptor);
    const prefix = Buffer.alloc(8);
    readSync(descriptor, prefix, 0, 8, 0);
    const length = Number(prefix.readBigUInt64LE());
    if (prefix.toString() === 'version ') throw damaged('it is a Git LFS pointer; run `git lfs pull`');
    if (8 + length > size) throw damaged(`its header claims ${length} bytes`);
    if (length > LARGEST_HEADER_BYTES)
      throw damaged(`its header claims ${length} bytes, and may have at most ${LARGEST_HEADER_BYTES}`);
    const text = Buffer.alloc(length);
    readSync(descriptor, text, 0, length, 8);
    const header = jsonIn(text.toString());
    if (header === undefined) throw damaged('its header is not JSON');
    if (!isRecord(header)) throw damaged('its header is not a map');

    const metadata = isRecord(header.__metadata__) ? header.__metadata__ : {};
    const version = [dev, ino, size, mtimeMs, ctimeMs].join();
    const checksums = parseMetadata(file, metadata, CHECKSUMS_KEY);
    const entries = Object.entries(header)
      .filter(([name]) => name !== '__metadata__')
      .map(([name, entry]): [string, Entry] => {
        const { dtype, shape, data_offsets: offsets } = isRecord(entry) ? entry : {};
        const [start, end] = (Array.isArray(offsets) ? offsets : []) as [number, number];
        const described = typeof dtype === 'string' && Array.isArray(shape) && [start, end].every(Number.isSafeInteger);
        if (!described || start < 0 || end < start) throw damaged(`the entry for ${name} is malformed`);
        if (shape.length > MOST_DIMENSIONS || !shape.every(Number.isSafeInteger))
          throw damaged(`the shape of ${name} must be at most ${MOST_DIMENSIONS} whole numbers`);
        if (8 + length + end > size) throw damaged(`it ends before ${name} does`);
        const place = { file, start: 8 + length + start, end: 8 + length + end };
        return [unwrappedName(name), { ...place, dtype, shape: shape as number[], checksum: checksums?.[name] }];
      });
    return { entries, metadata, version };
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

/** In the order in which they were written. */
export const tensorsOf = (file: string): TensorSpec[] =>
  readHeader(file).entries.map(([name, { shape }]) => ({ name, shape }));

/** An entry of the metadata that holds a JSON map. */
export const metadataOf = (file: string, key: string): Record<string, unknown> | undefined =>
  parseMetadata(file, readHeader(file).metadata, key);

function remedyFor(file: string): string {
  if (file.startsWith(cachePath('stages') + sep)) return 'train the recipe again, which replaces this cached stage.';
  return `put the file back.${basename(dirname(file)) === OWN_BASE ? ` ${stageAdvice()}` : ''}`;
}

/** Reads a tensor's bytes into the buffers that `chunks` gives, and after the last checks them. */
function readChecked(name: string, { file, start, checksum }: Entry, chunks: Iterable<NodeJS.ArrayBufferView>): void {
  let [position, found] = [start, 0];
  withFile(file, 'r', (descriptor) => {
    for (const chunk of chunks) {
      if (readSync(descriptor, chunk, 0, chunk.byteLength, position) < chunk.byteLength)
        throw new DamagedFile(`ended while ${name} was being read.`, { file });
      position += chunk.byteLength;
      if (checksum !== undefined) found = crc32(chunk, found);
    }
  });
  if (checksum === undefined || checksum === hex(found)) return;
  throw new DamagedFile(
    `its weights are not the ones that were saved: ${name} is damaged. If a tool changed it on purpose, save a copy ` +
      `without the metadata "${CHECKSUMS_KEY}", in a folder without ${STATE_FILE}. If not, ${remedyFor(file)}`,
    { file },
  );
}

function verifyEntry(name: string, entry: Entry, buffer = Buffer.allocUnsafe(CHUNK_ELEMENTS)): void {
  function* chunks(): Generator<Buffer> {
    for (let at = entry.start; at < entry.end; at += buffer.length) yield buffer.subarray(0, entry.end - at);
  }
  readChecked(name, entry, chunks());
}

/** Checks every tensor. False if the file has no checksums, as when another program wrote it. */
export function verifySafetensors(file: string): boolean {
  const { entries, metadata, version } = readHeader(file);
  if (metadata[CHECKSUMS_KEY] === undefined) return false;
  const buffer = Buffer.allocUnsafe(CHUNK_ELEMENTS);
  if (!verified.has(version)) for (const [name, entry] of entries) verifyEntry(name, entry, buffer);
  verified.add(version);
  return true;
}

function findEntries(files: readonly string[]): (name: string) => Entry | undefined {
  const entries = new Map<string, Entry>();
  for (const header of files.map(readHeader))
    for (const [name, entry] of header.entries)
      entries.set(name, verified.has(header.version) ? { ...entry, checksum: undefined } : entry);
  // A model that was saved without its head, as GPT-2 was, lacks the first part of each name.
  return (name) => entries.get(name) ?? entries.get(name.replace(/^(transformer|model)\./, ''));
}

function elementBytes(name: string, { dtype, file }: Entry): number {
  if (Object.hasOwn(ELEMENT_BYTES, dtype)) return ELEMENT_BYTES[dtype]!;
  throw new UserError(`${name} is stored as ${dtype}; rlr reads F32, F16 and BF16.`, { file });
}

/** `halves` is room for a chunk. */
function readFloats(name: string, entry: Entry, into: Float32Array, halves: Uint16Array): void {
  function* chunks(): Generator<Float32Array | Uint16Array> {
    for (let done = 0; done < into.length; done += CHUNK_ELEMENTS) {
      const chunk = into.subarray(done, done + CHUNK_ELEMENTS);
      yield entry.dtype === 'F32' ? chunk : halves.subarray(0, chunk.length);
      if (entry.dtype !== 'F32') widen(entry.dtype, halves, chunk);
    }
  }
  readChecked(name, entry, chunks());
}

/** Reads tensors as float32 from one file or from a model's shards, a chunk at a time. */
export function openSafetensors(files: readonly string[]): TensorReader {
  const find = findEntries(files);
  const halves = new Uint16Array(CHUNK_ELEMENTS);
  return (tensor, into) => {
    const { fused } = tensor;
    const within = fused && !find(tensor.name) && find(fused.name);
    const { name, shape, first } = within ? { ...fused, first: fused.first + (tensor.first ?? 0) } : tensor;
    const entry = find(name);
    if (!entry) throw new UserError(`has no tensor ${name}.`, { file: files.join(', ') });
    const { file, start, end } = entry;
    const bytes = elementBytes(name, entry);
    if (JSON.stringify(entry.shape) !== JSON.stringify(shape) || end - start !== sizeOf({ name, shape }) * bytes) {
      const found = `${JSON.stringify(entry.shape)} in ${end - start} bytes`;
      throw new UserError(`${name} has shape ${found}, but config.json implies ${JSON.stringify(shape)}.`, { file });
    }
    const from = start + (first ?? 0) * bytes;
    if (first === undefined ? from + into.length * bytes !== end : from + into.length * bytes > end)
      throw new Error(`these elements are not those of ${name}`);
    if (into.length === 0) return;
    // A checksum is of a whole tensor, so it is checked before the first piece is used.
    if (first !== undefined && entry.checksum !== undefined) {
      verifyEntry(name, entry);
      entry.checksum = undefined;
    }
    readFloats(name, { ...entry, start: from }, into, halves);
  };
}

/** Whether both tensors are there, and have different values. */
export function tensorsDiffer(files: readonly string[], ...names: [string, string]): boolean {
  const [one, other] = names.map(findEntries(files));
  if (!one || !other) return false;
  if (one.shape.join() !== other.shape.join()) return true;
  const size = sizeOf({ name: '', shape: one.shape });
  const halves = new Uint16Array(CHUNK_ELEMENTS);
  const chunksOf = (name: string, entry: Entry): ((first: number) => Buffer) => {
    const [room, bytes] = [new Float32Array(CHUNK_ELEMENTS), elementBytes(name, entry)];
    // Bytes of one format compare as they are.
    const isRaw = one.dtype === other.dtype;
    return (first) => {
      const count = Math.min(CHUNK_ELEMENTS, size - first);
      const part = { ...entry, start: entry.start + first * bytes, checksum: undefined };
      const chunk = Buffer.from(room.buffer, 0, count * (isRaw ? bytes : 4));
      if (isRaw) readChecked(name, part, [chunk]);
      else readFloats(name, part, room.subarray(0, count), halves);
      return chunk;
    };
  };
  const [left, right] = [chunksOf(names[0], one), chunksOf(names[1], other)];
  for (let first = 0; first < size; first += CHUNK_ELEMENTS) if (!left(first).equals(right(first))) return true;
  return false;
}

/** Node can neither write nor hash 2 GiB in one call. */
export function inPieces(values: Float32Array): Float32Array[] {
  const size = 1 << 28;
  return range(Math.ceil(values.length / size)).map((piece) => values.subarray(piece * size, (piece + 1) * size));
}

/** All that comes before the tensors' bytes. */
export function safetensorsHeader(tensors: readonly TensorSpec[], dtype: string, metadata: object = {}): Buffer {
  const header: Record<string, unknown> = { __metadata__: { format: 'pt', ...metadata } };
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

/** A header that is written before the tensors, and again, at the same length, once it has seen their bytes. */
export interface SummingHeader {
  bytes(): Uint8Array;
  add?(tensor: string, chunk: NodeJS.ArrayBufferView): void;
}

export function summingHeader(
  tensors: readonly TensorSpec[],
  dtype: string,
  metadata?: Record<string, string>,
): Required<SummingHeader> {
  const sums = new Map<string, number>();
  const checksums = () => Object.fromEntries(tensors.map(({ name }) => [name, hex(sums.get(name) ?? 0)]));
  return {
    bytes: () => safetensorsHeader(tensors, dtype, { ...metadata, [CHECKSUMS_KEY]: JSON.stringify(checksums()) }),
    add: (tensor, chunk) => void sums.set(tensor, crc32(chunk, sums.get(tensor) ?? 0)),
  };
}

/** `contents` come in the order of `tensors`, and each is written before the next is asked for. */
export async function writeSafetensors(
  file: string,
  tensors: readonly TensorSpec[],
  contents: AsyncIterable<{ values: Float32Array }> | Iterable<{ values: Float32Array }>,
  metadata?: Record<string, string>,
): Promise<void> {
  const [header, descriptor] = [summingHeader(tensors, 'F32', metadata), openSync(file, 'w')];
  try {
    writeFileSync(descriptor, header.bytes());
    let at = 0;
    for await (const { values } of contents) {
      const { name } = tensors[at++]!;
      for (const piece of inPieces(values)) {
        header.add(name, piece);
        writeFileSync(descriptor, piece);
      }
    }
    writeSync(descriptor, header.bytes(), 0, undefined, 0);
  } finally {
    closeSync(descriptor);
  }
}
