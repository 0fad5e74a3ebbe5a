// What "tie_word_embeddings": true comes to, which as in transformers depends on the weights.
import { blueprintOf } from '../families/catalog.js';
import type { TransformerConfig } from '../families/config.js';
import type { TensorReader } from '../nn/parameters.js';
import { openSafetensors, tensorsDiffer, tensorsOf } from './safetensors.js';

export function namesOf(config: TransformerConfig): { table: string; head: string } {
  const { embedding, head } = blueprintOf({ ...config, tiedHead: false });
  return { table: embedding.table.tensors[0]!.name, head: head.tensors[0]!.name };
}

/** Changes `config` if `files` hold a head that differs from the embedding. */
export function untieDifferingHead(config: TransformerConfig, files: readonly string[]): void {
  const { table, head } = namesOf(config);
  if (config.tiedHead && tensorsDiffer(files, table, head)) config.tiedHead = false;
}

/** Reads a tied pair by either name. It may be stored under either alone. */
export function openTied(config: TransformerConfig, files: readonly string[]): TensorReader {
  const [read, { table, head }] = [openSafetensors(files), namesOf(config)];
  if (!config.tiedHead) return read;
  const name = files.flatMap(tensorsOf).some((tensor) => tensor.name === head) ? head : table;
  return (tensor, into) => read([table, head].includes(tensor.name) ? { ...tensor, name } : tensor, into);
}

/** The changes to a config.json that make it say what was loaded. */
export const tyingOf = ({ tiedHead }: TransformerConfig): object => (tiedHead ? {} : { tie_word_embeddings: false });
