// `rlr export`: a trained model in a form that other programs load.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { openModelSource } from '../checkpoint/source.js';
import type { ModelSource } from '../checkpoint/source.js';
import { unlessFailed, UserError } from '../util/errors.js';
import { supervise } from '../util/reporter.js';
import type { Supervision } from '../util/reporter.js';
import { suggest } from '../util/suggest.js';
import { modelCard } from './card.js';
import type { Format } from './card.js';
import { roundingError } from './checks.js';
import { requireExportable } from './classifier.js';
import { publish, requireVacant } from './destination.js';
import type { ExportedFile } from './destination.js';
import { DTYPES } from './dtypes.js';
import type { Dtype } from './dtypes.js';
import { GGUF_FILE, planGguf } from './gguf/gguf.js';
import { writeAdapter, writeModel } from './hugging-face.js';
import { openSubject, startingModelOf, verifyWeights } from './subject.js';
import type { Subject, SubjectOptions } from './subject.js';

const WARN_FROM_ROUNDING_ERROR = 0.1;

export interface ExportOptions extends SubjectOptions, Partial<Supervision> {
  /** A new or empty folder. A name that ends in `.gguf` gets the GGUF file alone. */
  out: string;
  /** Only the LoRA adapter, for PEFT. */
  adapter?: boolean;
  /** For llama.cpp and Ollama. */
  gguf?: boolean;
  /** By default `float32`, which alone keeps all of a small update. */
  dtype?: Dtype;
}

export interface ExportResult {
  run: string | null;
  step: number | null;
  format: Format;
  dtype: Dtype;
  out: string;
  files: ExportedFile[];
  /** Of the weights before any rounding, as `train` and `eval` give it. */
  weights_sha256: string;
  /** The size of the rounding as a share of what training changed. Null where there is no starting model to tell by. */
  rounding_error: number | null;
}

function formatOf({ adapter, gguf, out, dtype = 'float32' }: ExportOptions): Format {
  if (!out) throw new UserError('--out must name a folder.');
  if (!Object.hasOwn(DTYPES, dtype))
    throw new UserError(`unknown dtype "${dtype}".${suggest(dtype, Object.keys(DTYPES))}`);
  if (!gguf && !/\.gguf$/i.test(out)) return adapter ? 'adapter' : 'huggingface';
  if (adapter) throw new UserError('a GGUF file holds the merged model, so it does not go with --adapter.');
  return 'gguf';
}

async function startOf({ source, training }: Subject, supervision: Supervision): Promise<ModelSource | undefined> {
  if (source.adapter || !training) return source.adapter?.base;
  const spec = startingModelOf(training.run.recipe);
  return spec.shape ? undefined : openModelSource(spec, 0, supervision);
}

async function measureRounding(subject: Subject, dtype: Dtype, supervision: Supervision): Promise<number | null> {
  if (dtype === 'float32') return 0;
  // The export needs nothing of the starting model, which may be long gone.
  const start = await startOf(subject, supervision).catch(unlessFailed);
  const error =
    (start && (await roundingError(subject.source, start, dtype, supervision.signal).catch(unlessFailed))) ?? null;
  if (error !== null && error >= WARN_FROM_ROUNDING_ERROR) {
    supervision.reporter.warn(
      `Rounding to ${dtype} moved the weights ${Math.round(100 * error)}% as far as training did, so part of the ` +
        'training is lost. Evaluate the export, or use --dtype float32.',
    );
  }
  return error;
}

export async function exportModel(options: ExportOptions): Promise<ExportResult> {
  const { dtype = 'float32' } = options;
  const [format, supervision] = [formatOf(options), supervise(options)];
  const destination = { path: resolve(options.out), only: /\.gguf$/i.test(options.out) ? GGUF_FILE : undefined };
  requireVacant(destination);
  const subject = await openSubject(options, supervision);
  const { name, source, training } = subject;
  if (source.scoring) requireExportable(source.scoring.scorer, format);
  if (format === 'adapter' && !source.adapter)
    throw new UserError(`"${name}" has no adapter: it was trained without \`lora\`. Export it without --adapter.`);
  const writeFolder = format === 'adapter' ? writeAdapter : writeModel;
  const write =
    format === 'gguf'
      ? planGguf(subject, dtype, supervision)
      : (folder: string) => writeFolder(folder, source, dtype, supervision);

  const sha256 = await verifyWeights(subject, supervision.signal);
  // An adapter is the update itself, so rounding it loses only its last digits.
  const rounding =
    format === 'adapter' && dtype !== 'float32' ? null : await measureRounding(subject, dtype, supervision);
  const files = await publish(destination, async (folder) => {
    await write(folder);
    writeFileSync(join(folder, 'README.md'), modelCard(subject, format, dtype, sha256));
  });
  return {
    run: training?.run.name ?? null,
    step: training?.checkpoint.step ?? null,
    format,
    dtype,
    out: destination.path,
    files,
    weights_sha256: sha256,
    rounding_error: rounding,
  };
}
