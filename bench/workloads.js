// The steps that are timed, and the arithmetic that they need.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { countParameters } from '../dist/families/catalog.js';
import { openModelSource } from '../dist/checkpoint/source.js';
import { range } from '../dist/util/collections.js';
import { Random } from '../dist/util/random.js';
import { silentReporter } from '../dist/util/reporter.js';
import { scratch } from './support.js';

export const MODEL = 'HuggingFaceTB/SmolLM2-135M-Instruct';
export const REFERENCE = { prompts: 4, promptTokens: 96, group: 8, completionTokens: 96 };
export const LONG_PROMPT = { prompts: 4, promptTokens: 512, group: 16, completionTokens: 64 };

export const openModel = (source = MODEL) => openModelSource({ source, chat: false }, 0, { reporter: silentReporter });

/** Random one-token words, so that prompts have an exact length and share no prefix. */
export async function writePrompts({ model, prompts, promptTokens }) {
  const { tokenizer } = await openModel(model);
  const isWord = (text) => /^ [a-z]{3,}$/.test(text) && tokenizer.encode(text).length === 1;
  const words = range(Math.min(8000, tokenizer.size))
    .map((id) => tokenizer.decode([id]))
    .filter(isWord);
  const random = new Random('bench');
  const rows = range(prompts).map((row) => {
    const prompt = [words[row].trim(), ...range(promptTokens).map(() => random.pick(words))].join('');
    return { prompt: tokenizer.decode(tokenizer.encode(prompt).slice(0, promptTokens)), answer: '1' };
  });
  if (rows.some(({ prompt }) => tokenizer.encodePrompt(prompt).length !== promptTokens))
    throw new Error('a prompt has the wrong length');
  const file = join(scratch, `prompts-${prompts}-${promptTokens}.jsonl`);
  writeFileSync(file, rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
  return file;
}

/** The maths grader runs for its cost; the two coin tosses give every rollout an advantage. */
export async function writeRecipe(workload, train, changes = {}) {
  const recipe = {
    model: { source: workload.model ?? MODEL, chat: false },
    dataset: await writePrompts(workload),
    algorithm: 'grpo',
    rewards: ['math', 'random', { type: 'random', name: 'tie-break', weight: Math.SQRT1_2 }],
    rollout: {
      prompts: workload.prompts,
      group: workload.group,
      max_tokens: workload.completionTokens,
      ignore_stop: true,
    },
    train: { lr: 1e-6, checkpoint_every: 0, ...train },
    ...changes,
  };
  const file = join(scratch, 'step.yaml');
  writeFileSync(file, JSON.stringify(recipe));
  return file;
}

/** Completions that happen to begin alike share those tokens; more than that would make a step cheaper than it claims. */
export function requireWholeSteps(steps, { prompts, promptTokens, group, completionTokens }) {
  const whole = prompts * (promptTokens + group * (completionTokens - 1));
  const least = Math.min(...steps.map(({ metrics }) => metrics.trained_tokens));
  if (!(least >= 0.99 * whole)) throw new Error(`a step skipped rollouts: it trained ${least} of ${whole} tokens`);
}

/** The least that a step needs with each prompt computed once: a pass to generate, one to score and two to go back. */
export function operationsOf(config, { prompts, promptTokens, group, completionTokens }) {
  const head = config.vocabulary * config.width;
  const body = countParameters(config) - head * (config.tiedHead ? 1 : 2);
  const tokens = promptTokens + group * (completionTokens - 1);
  const keysSeen = promptTokens ** 2 / 2 + group * (completionTokens - 1) * (promptTokens + completionTokens / 2);
  const forward =
    2 * body * tokens +
    2 * head * group * completionTokens +
    4 * config.layers * config.heads * config.headSize * keysSeen;
  return 4 * prompts * forward;
}
