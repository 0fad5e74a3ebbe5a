// `rlr export`: a trained model in a form that other programs load.
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { asAdapted } from '../checkpoint/quantized.js';
import { labelOf } from '../store/model-names.js';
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
import { HubRepository } from './push.js';
import type { Pushed } from './push.js';
import { openSubject, verifyWeights } from './subject.js';
import type { Subject, SubjectOptions } from './subject.js';

const WARN_FROM_ROUNDING_ERROR = 0.1;

export interface ExportOptions extends SubjectOptions, Partial<Supervision> {
  /** A new or empty folder. A name that ends in `.gguf` gets the GGUF file alone. */
  out?: string;
  /** `owner/name`: a repository of the Hugging Face hub to upload to, instead of `out` or as well. */
  push?: string;
  /** Creates that repository for all to read, or allows one that is. */
  public?: boolean;
  /** Only the LoRA adapter, for PEFT. */
  adapter?: boolean;
  /** For llama.cpp and Ollama. */
  gguf?: boolean;
  /** By default `float32`, which alone keeps all of a small update. */
  dtype?: Dtype;
}

export interface ExportResult<Out = string> {
  run: string | null;
  /** Null for a stage that the last one did not start from. */
  step: number | null;
  /** A step that did better on validation. */
  better_step: number | null;
  format: Format;
  dtype: Dtype;
  /** Null where it was only pushed. */
  out: Out;
  pushed: Pushed | null;
  files: ExportedFile[];
  /** Of the weights before any rounding, as `train` and `eval` give it. */
  weights_sha256: string;
  /** The size of the rounding as a share of what training changed. Null where there is no starting model to tell by. */
  rounding_error: number | null;
}

function formatOf({ adapter, gguf, out, push, public: isPublic, dtype = 'float32' }: ExportOptions): Format {
  if (out === '') throw new UserError('--out must name a folder.');
  if (out === undefined && push === undefined) throw new UserError('give --out <dir>, or --push owner/name.');
  if (isPublic && push === undefined) throw new UserError('--public is for --push.');
  if (!Object.hasOwn(DTYPES, dtype))
    throw new UserError(`unknown dtype "${dtype}".${suggest(dtype, Object.keys(DTYPES))}`);
  if (!gguf && !/\.gguf$/i.test(out ?? '')) return adapter ? 'adapter' : 'huggingface';
  if (adapter) throw new UserError('a GGUF file holds the merged model, so it does not go with --adapter.');
  return 'gguf';
}

async function measureRounding(subject: Subject, dtype: Dtype, supervision: Supervision): Promise<number | null> {
  if (dtype === 'float32') return 0;
  // The export needs nothing of the starting model, which may be long gone.
  const { adapter } = subject.source;
  const start = adapter
    ? asAdapted(adapter.base, adapter.settings)
    : await subject.training?.openStart().catch(unlessFailed);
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

/** Nobody else has a base that is a folder here, so it goes along. */
function withOwnBase(subject: Subject): Subject {
  const { adapter } = subject.source;
  if (!adapter || adapter.base.origin!.revision !== undefined) return subject;
  const base = { ...adapter.base, origin: { ...adapter.base.origin!, temporary: true } };
  return { ...subject, source: { ...subject.source, adapter: { ...adapter, base } } };
}

export function exportModel(options: ExportOptions & { out: string }): Promise<ExportResult>;
export function exportModel(options: ExportOptions): Promise<ExportResult<string | null>>;
export async function exportModel(options: ExportOptions): Promise<ExportResult<string | null>> {
  const { dtype = 'float32', out, push } = options;
  const [format, supervision] = [formatOf(options), supervise(options)];
  const destination =
    out === undefined ? undefined : { path: resolve(out), only: /\.gguf$/i.test(out) ? GGUF_FILE : undefined };
  if (destination) requireVacant(destination);
  const hub = push === undefined ? undefined : new HubRepository(push, options.public ?? false, supervision);
  const opened = await openSubject(options, supervision);
  const subject = hub && format === 'adapter' ? withOwnBase(opened) : opened;
  const { name, source, training } = subject;
  if (source.scoring) requireExportable(source, format);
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
  await hub?.open();
  let pushed: Pushed | null = null;
  const files = await publish(destination, async (folder) => {
    await write(folder);
    writeFileSync(join(folder, 'README.md'), modelCard(subject, format, dtype, sha256, push));
    // Before `out` is taken, so that the same command can be run again if this fails.
    if (hub) pushed = await hub.commit(folder, `Upload ${training ? labelOf(training) : name} with rlr`);
  });
  return {
    run: training?.run.name ?? null,
    step: training?.step ?? null,
    better_step: training?.better ?? null,
    format,
    dtype,
    out: destination?.path ?? null,
    pushed,
    files,
    weights_sha256: sha256,
    rounding_error: rounding,
  };
}
