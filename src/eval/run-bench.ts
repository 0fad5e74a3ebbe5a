import { basename } from 'node:path';
import { toleranceOf } from '../data/types.js';
import type { Bench } from '../data/types.js';
import type { Extraction, Verdict } from '../grade/types.js';
import type { TransformerConfig } from '../families/config.js';
import { completionText } from '../model/completion-text.js';
import type { Generation, ModelHandle } from '../model/types.js';
import { completeEvaluation, openEvaluation, readSamples, recordSamples } from '../store/evaluations.js';
import type { EvalSettings, Evaluation, NewEvaluation, NewSample } from '../store/evaluations.js';
import { recordRows } from '../store/problems.js';
import type { Store } from '../store/store.js';
import { range } from '../util/collections.js';
import { UserError } from '../util/errors.js';
import { hashValue } from '../util/hash.js';
import { sum } from '../util/numbers.js';
import { deriveSeed } from '../util/random.js';
import type { Supervision } from '../util/reporter.js';
import { VERSION } from '../util/version.js';
import { fingerprintOf, ownFilesOf } from './episodes.js';
import type { Surroundings } from './episodes.js';
import type { HeldOutRewards } from './held-out-rewards.js';
import { whyUnscored } from './scorable.js';
import { summarise } from './summarise.js';

const SAVE_EVERY_MS = 1000;

export interface Candidate {
  model: ModelHandle;
  weightsSha256: string;
  /** The same weights compute something else under another rotary base, say. */
  config: TransformerConfig;
  device: string;
  /** With these, each completion is an episode. */
  surroundings?: Surroundings;
}

export function settingsOf({
  problems,
  template,
  checker,
  temperature,
  maxTokens,
  samples,
  stop,
}: Bench): EvalSettings {
  const tolerance = toleranceOf(problems[0]);
  return {
    problems_sha256: hashValue(problems),
    problems: problems.length,
    template,
    checker,
    ...(tolerance > 0 && { tolerance }),
    temperature,
    max_tokens: maxTokens,
    samples,
    ...(stop && { stop }),
  };
}

/** One completion that a bench asks for. */
export interface Slot {
  problem: number;
  sample: number;
  problemId: string;
  seed: number;
}

export type BenchCompletion = Pick<NewSample, 'text' | 'finish' | 'length' | 'turns' | 'tokens'> & {
  success?: boolean;
};
export const TOO_LONG: BenchCompletion = { text: '', finish: 'too-long', length: 0 };

/** Whatever answers a bench's problems. */
export interface Respondent extends Pick<NewEvaluation, 'key' | 'weightsSha256' | 'device'> {
  /** Its context, for the warning about prompts that overrun it. */
  context: string;
  /** Where it plays episodes: a hash of the files of the environment and the tools. */
  filesSha256?: string;
  /** Which of the bench's own stop strings it gets, if any. */
  ownStops?: string[];
  /** Calls `onCompletion` for each slot, in no fixed order. */
  answer(slots: readonly Slot[], onCompletion: (slot: Slot, completion: BenchCompletion) => void): Promise<void>;
}

async function grade(
  { check, problems }: Bench,
  { problem, sample, problemId }: Slot,
  { success, ...reply }: BenchCompletion,
  signal?: AbortSignal,
): Promise<NewSample> {
  const graded = (strict: Verdict, lenient = strict): NewSample => ({
    ...{ problem, sample, problemId, ...reply, extracted: strict.extracted, reason: strict.reason },
    correct: strict.correct ? 1 : 0,
    lenientCorrect: lenient.correct ? 1 : 0,
    // With aliases, the two readings may be of different golds.
    checks: strict.checks?.map((one, at) => {
      const loose = lenient.checks?.[at];
      return { ...one, lenient: one.passed || (loose?.name === one.name && loose.passed) };
    }),
  });
  if (reply.finish === 'too-long') {
    const checks = check.later ? undefined : check('', problems[problem]!, 'strict').checks;
    return graded({ correct: false, extracted: null, reason: "the prompt is beyond the model's context", checks });
  }
  if (success !== undefined)
    return graded({ correct: success, extracted: success ? 'success' : 'failure', reason: 'the environment says so' });
  const verdict = (extraction: Extraction): Verdict | Promise<Verdict> =>
    check.later?.(reply.text, problems[problem]!, extraction, signal) ??
    check(reply.text, problems[problem]!, extraction);
  const strict = await verdict('strict');
  if (strict.missing) throw new UserError(`row ${problemId} cannot be graded, as ${strict.reason}.`);
  return graded(strict, strict.correct ? strict : await verdict('lenient'));
}

/**
 * Asks for and grades whatever the store does not already hold under the respondent's key. A sample's seed depends
 * only on its problem and its number, so an interrupted evaluation resumes to the same result.
 */
export async function fillEvaluation(
  store: Store,
  respondent: Respondent,
  bench: Bench,
  { reporter, signal }: Supervision,
  rewards?: HeldOutRewards,
): Promise<Evaluation> {
  const { weightsSha256, device } = respondent;
  const key = bench.seen ? hashValue([respondent.key, bench.seen]) : respondent.key;
  const settings = settingsOf(bench);
  const id = openEvaluation(store, {
    key,
    bench: bench.name,
    weightsSha256,
    settings,
    device,
    rewards: rewards?.sha256,
  });
  recordRows(store, id, bench.problems);

  const total = bench.problems.length * bench.samples;
  const stored = new Set(readSamples(store, id).map(({ problem, sample }) => problem * bench.samples + sample));
  const slots = range(total)
    .filter((slot) => !stored.has(slot))
    .map((slot): Slot => {
      const [problem, sample] = [Math.floor(slot / bench.samples), slot % bench.samples];
      const problemId = bench.problems[problem]!.id;
      return { problem, sample, problemId, seed: deriveSeed('evaluation', problemId, sample) };
    });

  const unsaved: NewSample[] = [];
  let done = total - slots.length;
  let savedAt = performance.now();
  const activity = slots.length > 0 ? reporter.start(`eval ${bench.name}`, total, 'samples', done) : undefined;
  const keep = (sample: NewSample): void => {
    unsaved.push(sample);
    activity?.update(++done);
    if (performance.now() - savedAt < SAVE_EVERY_MS) return;
    recordSamples(store, id, unsaved.splice(0));
    savedAt = performance.now();
  };
  const [grading, failures]: [Promise<unknown>[], unknown[]] = [[], []];
  try {
    await respondent.answer(slots, (slot, completion) => {
      if (failures.length > 0) throw failures[0];
      grading.push(
        grade(bench, slot, completion, signal)
          .then(keep)
          .catch((error: unknown) => failures.push(error)),
      );
    });
  } finally {
    await Promise.all(grading);
    activity?.finish();
    recordSamples(store, id, unsaved);
  }

  if (failures.length > 0) throw failures[0];
  await rewards?.score(store, id, bench);

  const samples = readSamples(store, id);
  const tooLong = new Set(samples.filter(({ finish }) => finish === 'too-long').map(({ problem }) => problem)).size;
  if (tooLong > 0) {
    reporter.warn(
      `${tooLong} of the ${bench.problems.length} prompts of ${bench.name} are beyond ${respondent.context}. They count as unsolved.`,
    );
  }
  const summary = summarise(bench, samples);
  summary.rlr = VERSION;
  if (rewards) summary.rewards_sha256 = rewards.sha256;
  // Without its main reward, a recipe has no mixture.
  if (rewards && (await whyUnscored(rewards.setting.stage, bench.name)))
    for (const key of ['reward', 'reward_interval', 'reward_missing'] as const) delete summary[key];
  if (bench.whole) summary.whole_bench = true;
  if ('first' in bench) summary.first_rows = true;
  if (bench.ownStops) summary.bench_stop = respondent.ownStops ?? [];
  if (respondent.filesSha256) summary.files_sha256 = respondent.filesSha256;
  completeEvaluation(store, id, summary);
  return { id, weightsSha256, settings, summary };
}

function playSlots(
  { model, surroundings }: Candidate,
  { problems, maxTokens, temperature, stop: stops }: Bench,
  signal?: AbortSignal,
): Respondent['answer'] {
  return (slots, onCompletion) =>
    surroundings!.agent.play(
      model,
      slots.map(({ problem, seed }) => ({ problem: problems[problem]!, seed, maxTokens })),
      {
        ...{ temperature, topK: 0, topP: 1, stops, signal, training: false },
        model: (name) => surroundings!.model(name),
        onEnd(index, played, opening) {
          if (!played) return onCompletion(slots[index]!, TOO_LONG);
          const { text, finish, written, turns, success, tokens } = played;
          const stored = JSON.stringify(turns.with(0, { ...turns[0]!, opening }));
          onCompletion(slots[index]!, { text, finish, length: sum(written), turns: stored, success, tokens });
        },
      },
    );
}

/** Evaluates a model in this process. Its results are kept for these weights, prompts and settings. */
export async function runBench(
  store: Store,
  candidate: Candidate,
  bench: Bench,
  supervision: Supervision,
  rewards?: HeldOutRewards,
): Promise<Evaluation> {
  const { model, weightsSha256, config, device, surroundings } = candidate;
  const { tokenizer, contextLength } = model;
  const contexts = bench.problems.map(({ prompt }) => tokenizer.encodePrompt(prompt));
  const room = ({ problem }: Slot): number => contextLength - contexts[problem]!.length;
  // An episode's turns end as its environment says.
  const ownStops = bench.ownStops && (tokenizer.chat || surroundings ? [] : bench.ownStops);
  const stops = [...(bench.stop ?? []), ...(ownStops ?? [])];
  const respondent: Respondent = {
    key: hashValue([
      VERSION,
      weightsSha256,
      device,
      basename(bench.name),
      settingsOf(bench),
      contexts,
      tokenizer.stopIds,
      config,
      ...(ownStops ? [ownStops] : []),
      ...(surroundings ? [await fingerprintOf(surroundings)] : []),
    ]),
    weightsSha256,
    device,
    ownStops,
    filesSha256: surroundings && hashValue(ownFilesOf(surroundings)),
    context: `the model's context of ${contextLength} tokens`,
    async answer(slots, onCompletion) {
      for (const slot of slots) if (room(slot) <= 0) onCompletion(slot, TOO_LONG);
      const askable = slots.filter((slot) => room(slot) > 0);
      if (askable.length === 0) return;
      const requests = askable.map((slot) => {
        return { context: contexts[slot.problem]!, maxTokens: Math.min(bench.maxTokens, room(slot)), seed: slot.seed };
      });
      const onFinish = (generation: Generation, request: number): void => {
        const text = completionText(tokenizer, requests[request]!.context, generation);
        const { finish, tokens } = generation;
        onCompletion(askable[request]!, { text, finish, length: tokens.length, tokens });
      };
      const { signal } = supervision;
      await model.generate(requests, { temperature: bench.temperature, topK: 0, topP: 1, stops, signal, onFinish });
    },
  };
  if (surroundings) respondent.answer = playSlots(candidate, bench, supervision.signal);
  return fillEvaluation(store, respondent, bench, supervision, rewards);
}
