// A model as one GGUF file, with a Modelfile for Ollama beside it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { wordingOf } from '../../generate/prompts.js';
import type { Supervision } from '../../util/reporter.js';
import { secretMask } from '../../util/secrets.js';
import { DTYPES } from '../dtypes.js';
import type { Dtype } from '../dtypes.js';
import type { Subject } from '../subject.js';
import { writeTensorFile } from '../tensors.js';
import { architectureMetadata } from './architecture.js';
import { ALIGNMENT, ggufHeader } from './format.js';
import type { Metadata } from '../../families/gguf.js';
import { modelfile } from './modelfile.js';
import { ggufRotation } from './rotation.js';
import { ggufTensors } from './tensors.js';
import { readVocabulary } from './vocabulary.js';

export const GGUF_FILE = 'model.gguf';

/** Refuses what GGUF cannot express before any weight is read, and returns the writer. */
export function planGguf(
  { name, source, training }: Subject,
  dtype: Dtype,
  supervision: Supervision,
): (folder: string) => Promise<void> {
  const { config, tokenizer } = source;
  const warn = (message: string): void => supervision.reporter.warn(message);
  const vocabulary = readVocabulary(source, name, training?.stage.model.chat !== false, warn);
  const metadata: Metadata = {
    ...architectureMetadata(config, tokenizer.size),
    'general.type': ['string', 'model'],
    'general.file_type': ['uint32', DTYPES[dtype].ggufFile],
    ...vocabulary.metadata,
  };
  return async (folder) => {
    const read = await source.openWeights();
    const tensors = [...ggufRotation(config).tensors, ...ggufTensors(config, tokenizer.size, read, dtype)];
    const header = { bytes: () => ggufHeader(metadata, tensors) };
    await writeTensorFile(join(folder, GGUF_FILE), header, tensors, ALIGNMENT, supervision);
    const system = training && wordingOf(training).system;
    writeFileSync(
      join(folder, 'Modelfile'),
      modelfile(GGUF_FILE, tokenizer, vocabulary, system && secretMask()(system), warn),
    );
  };
}
