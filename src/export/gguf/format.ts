// GGUF, version 3: a little-endian header of typed metadata and tensor descriptions, then the aligned tensors.
import type { Field, Metadata } from '../../families/gguf.js';
import { DTYPES } from '../dtypes.js';
import { bytesOf, paddingAfter } from '../tensors.js';
import type { OutputTensor } from '../tensors.js';

export const ALIGNMENT = 32;
const VERSION = 3;
const TYPES = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };

const bytes = ({ buffer }: { buffer: ArrayBuffer }): Buffer => Buffer.from(buffer);
const uint32 = (value: number): Buffer => bytes(Uint32Array.of(value));
const uint64 = (value: number): Buffer => bytes(BigUint64Array.of(BigInt(value)));
const text = (value: string): Buffer => Buffer.concat([uint64(Buffer.byteLength(value)), Buffer.from(value)]);

function scalar(type: Field[0], value: unknown): Buffer {
  if (type === 'string') return text(String(value));
  if (type === 'bool') return Buffer.of(Number(value));
  return type === 'float32' ? bytes(Float32Array.of(Number(value))) : uint32(Number(value));
}

function field([type, value]: Field): Buffer {
  if (typeof value !== 'object') return Buffer.concat([uint32(TYPES[type]), scalar(type, value)]);
  const items = value.map((item) => scalar(type, item));
  return Buffer.concat([uint32(TYPES.array), uint32(TYPES[type]), uint64(value.length), ...items]);
}

export function ggufHeader(metadata: Metadata, tensors: readonly OutputTensor[]): Buffer {
  const fields = Object.entries(metadata).flatMap(([key, value]) => (value ? [[text(key), field(value)]] : []));
  const parts = [Buffer.from('GGUF'), uint32(VERSION), uint64(tensors.length), uint64(fields.length), ...fields.flat()];
  let offset = 0;
  for (const tensor of tensors) {
    const { name, shape, dtype } = tensor;
    // The dimension that varies fastest comes first.
    parts.push(text(name), uint32(shape.length), ...shape.toReversed().map(uint64));
    parts.push(uint32(DTYPES[dtype].ggufTensor), uint64(offset));
    offset += bytesOf(tensor) + paddingAfter(bytesOf(tensor), ALIGNMENT);
  }
  const header = Buffer.concat(parts);
  return Buffer.concat([header, Buffer.alloc(paddingAfter(header.length, ALIGNMENT))]);
}
