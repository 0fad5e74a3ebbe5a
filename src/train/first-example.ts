// A stage's first problem, as the model will see it.
import type { Tokenizer } from '../model/types.js';
import type { Span } from '../model/turns.js';
import { trainsScorer } from '../recipe/schema.js';
import type { StagePlan } from './stage-plan.js';
import { taughtBy } from './problems.js';
import { encodeFor, repliesInData } from './scorer/replies.js';

export interface FirstExample {
  /** Of a pair, the chosen side. Where completions are sampled, the prompt alone. */
  text: string;
  /** The stretches of `text` that the language model is trained on, and where each stands. */
  trained: string[];
  spans: Span[];
  answer: string | null;
}

/** Unlike `decode`, with the stop ids. */
function spell(tokenizer: Tokenizer, ids: readonly number[]): string {
  const stop = ids.findIndex((id) => tokenizer.stopIds.includes(id));
  if (stop < 0) return tokenizer.decode(ids);
  const end = tokenizer.addedText(ids[stop]!) ?? '';
  return tokenizer.decode(ids.slice(0, stop)) + end + spell(tokenizer, ids.slice(stop + 1));
}

/** `prompt` is its rendered prompt. */
export function firstExample({ stage, task, problems, source }: StagePlan, prompt: string): FirstExample {
  const [problem, { tokenizer, scoring }] = [problems.at(0)!, source];
  const { text, spans } = taughtBy(stage, problem, task, tokenizer)?.[0] ?? { text: prompt, spans: [] };
  const example = { text, trained: spans.map((span) => text.slice(...span)), spans, answer: problem.answer };
  const [reply] = trainsScorer(stage) ? repliesInData(stage, problem, task, tokenizer) : [];
  if (!reply || scoring!.scorer.critique) return example;
  const { context, tokens } = encodeFor({ tokenizer, scorer: scoring!.scorer }, reply);
  return { ...example, text: spell(tokenizer, [...context, ...tokens.slice(0, -1)]) };
}
