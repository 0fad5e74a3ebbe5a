// `rlr generate`: completions to typed prompts, or to the rows of a file.
import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import type { Dialect } from '../data/read/dialect.js';
import type { ProblemList } from '../data/types.js';
import { extendContextFor } from '../eval/long-context.js';
import type { Demand } from '../policy/memory.js';
import { range } from '../util/collections.js';
import { Interrupted, UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { spacedItems, visit } from '../util/lazy-list.js';
import { mean } from '../util/numbers.js';
import { deriveSeed } from '../util/random.js';
import { supervise } from '../util/reporter.js';
import { checkOutName, OutFile } from './out-file.js';
import { framed, readPrompts, templated } from './prompts.js';
import type { Prompts } from './prompts.js';
import { withSpeaker } from './speaker.js';
import type { Completion, Speaker, SpeakingOptions } from './speaker.js';

/** Large, since the batch thins out at the end of each call. */
const COMPLETIONS_PER_CALL = 8192;
const MEASURED_PROMPTS = 100;

export interface GenerateRequest extends SpeakingOptions, Dialect {
  prompt?: string | readonly string[];
  /** In place of `prompt`: rows in any form that a dataset may have. */
  file?: string;
  /** Whether the run's template words the prompts. By default it words rows, and not typed prompts. */
  template?: boolean;
  /** Completions to each prompt. */
  samples?: number;
  /** A file of JSON Lines. The same request goes on where it ends. */
  out?: string;
  /** False leaves the result's `completions` empty, for a file too large to hold. */
  collect?: boolean;
}

export interface GenerateResult {
  model: string;
  prompts: number;
  samples: number;
  out: string | null;
  /** The rows that `out` had already. They are not among the completions, nor in `finishes`. */
  resumed: number;
  finishes: Record<Completion['finish'], number>;
  /** By prompt, then by sample. Both count from 0. */
  completions: (Completion & { prompt: number; sample: number })[];
}

function typedPrompts(texts: readonly string[], { wording }: Speaker, options: GenerateRequest): Prompts {
  if (options.template === undefined && (wording.reading.template ?? '{prompt}') !== '{prompt}')
    supervise(options).reporter.info("The prompt is used as typed. To put it in the run's template, add --template.");
  const problems = texts.map((text, at) => {
    const prompt = framed(options.template ? templated(text, wording) : text, wording);
    return { id: String(at + 1), prompt, answer: null, columns: { prompt: text } };
  });
  return { problems };
}

function demandOf(problems: ProblemList, { tokenizer, source, settings }: Speaker): Demand {
  const { contextLength } = source.config;
  const lengths = spacedItems(problems, MEASURED_PROMPTS).map(({ prompt }) => tokenizer.encodePrompt(prompt).length);
  const promptTokens = Math.min(contextLength - 1, Math.ceil(mean(lengths)));
  return {
    prompts: Math.min(problems.length, Math.ceil(COMPLETIONS_PER_CALL / settings.samples)),
    completionsPerPrompt: Math.min(settings.samples, COMPLETIONS_PER_CALL),
    promptTokens,
    completionTokens: Math.min(settings.maxTokens, contextLength - promptTokens),
  };
}

async function openOut(path: string, prompts: Prompts, speaker: Speaker, signal?: AbortSignal): Promise<OutFile> {
  const hash = createHash('sha256');
  await visit(prompts.problems, signal, ({ prompt, columns }) => hash.update(JSON.stringify([prompt, columns])));
  const { settings } = speaker;
  const provenance = { model: await speaker.fingerprint(), prompts: hash.digest('hex'), settings: hashValue(settings) };
  return new OutFile(path, prompts, settings.samples, provenance);
}

/** A completion's seed depends only on its place, so one that is made after a resume is the same. */
async function completeAll({ problems }: Prompts, speaker: Speaker, options: GenerateRequest, out?: OutFile) {
  const { samples, seed } = speaker.settings;
  const [first, total] = [out?.written ?? 0, problems.length * samples];
  const finishes = { stop: 0, length: 0, 'too-long': 0 };
  const completions: GenerateResult['completions'] = [];
  if (first === total) return { resumed: first, finishes, completions };
  await speaker.load(demandOf(problems, speaker));
  const activity = total > 1 ? supervise(options).reporter.start('generate', total, 'samples', first) : undefined;
  try {
    for (let start = first, done = first; start < total; start += COMPLETIONS_PER_CALL) {
      const rows = range(Math.min(COMPLETIONS_PER_CALL, total - start)).map((at) => start + at);
      const places = rows.map((row) => ({ prompt: Math.floor(row / samples), sample: row % samples }));
      const held = new Map(places.map(({ prompt }) => [prompt, problems.at(prompt)!]));
      const asked = places.map(({ prompt, sample }) => ({
        problem: held.get(prompt)!,
        seed: deriveSeed(seed, 'generate', prompt, sample),
      }));
      await speaker.complete(asked, (completion, at) => {
        const { finish } = completion;
        out?.add(rows[at]!, finish === 'too-long' ? null : speaker.replyOf(completion), finish);
        if (options.collect !== false) completions[rows[at]! - first] = { ...places[at]!, ...completion };
        finishes[finish]++;
        activity?.update(++done);
      });
      out?.sync();
    }
  } catch (error) {
    if (!(out && error instanceof Interrupted)) throw error;
    throw new Interrupted(`Stopped with ${out.written} of ${total} rows written. The same command goes on from there.`);
  } finally {
    activity?.finish();
  }
  return { resumed: first, finishes, completions };
}

export async function generate(options: GenerateRequest): Promise<GenerateResult> {
  const { file } = options;
  const [texts, supervision] = [[options.prompt ?? []].flat(), supervise(options)];
  if (texts.length > 0 === (file !== undefined)) throw new UserError('give either --prompt <text> or --file <rows>.');
  if (texts.includes('')) throw new UserError('a prompt is empty.');
  if (options.out !== undefined) checkOutName(options.out);
  const path = options.out === undefined ? null : resolve(options.out);
  return withSpeaker(options, file === undefined, async (speaker) => {
    const { label, tokenizer, source, settings } = speaker;
    const prompts =
      file === undefined
        ? typedPrompts(texts, speaker, options)
        : await readPrompts(file, speaker.wording, options, supervision);
    extendContextFor({ ...source, tokenizer }, prompts.problems, settings.maxTokens, supervision.reporter);
    const context = `the model's context of ${source.config.contextLength} tokens`;
    for (const at of texts.keys()) {
      const { length } = tokenizer.encodePrompt(prompts.problems.at(at)!.prompt);
      if (length >= source.config.contextLength) throw new UserError(`a prompt of ${length} tokens fills ${context}.`);
    }
    const out = path === null ? undefined : await openOut(path, prompts, speaker, supervision.signal);
    try {
      await out?.recover();
      const made = await completeAll(prompts, speaker, options, out);
      const { length: cut, 'too-long': tooLong } = made.finishes;
      if (tooLong > 0)
        supervision.reporter.warn(`${tooLong / settings.samples} prompts fill ${context}, and have no completion.`);
      if (cut > 0)
        supervision.reporter.info(`Completions that were cut off, by --max-tokens or the model's context: ${cut}.`);
      return { model: label, prompts: prompts.problems.length, samples: settings.samples, out: path, ...made };
    } finally {
      out?.close();
    }
  });
}
