// The typical step of a stage, from a sample of its problems, which the estimates of disk and time both start from.
import { demandOf } from '../../eval/benches.js';
import type { Demand } from '../../policy/memory.js';
import { trainsScorer } from '../../recipe/schema.js';
import { spacedItems } from '../../util/lazy-list.js';
import { mean, sum } from '../../util/numbers.js';
import { lengthsOf } from '../problems.js';
import { repliesPerRow, samplesReplies } from '../scorer/replies.js';
import { problemsPerStep, tokenBudgetOf } from '../stage-length.js';
import type { StagePlan } from '../stage-plan.js';

const SAMPLED = 64;

export interface StageWork {
  steps: number;
  /** With mean lengths. */
  step: Demand;
  /** Its completions are generated, and so of unknown length. */
  generates: boolean;
  /** The tokens that all prompts begin with, which a batch computes once. */
  sharedTokens: number;
  /** One for each bench, and how often they are run. */
  benches: Demand[];
  evaluations: number;
  /** Of a problem as JSON, and of a token as text. */
  problemBytes: number;
  tokenBytes: number;
}

export const completionsOf = ({ prompts, completionsPerPrompt }: Demand): number => prompts * completionsPerPrompt;

/** `share` is how much of its limit a generated completion is taken to use. */
export function workOf(plan: StagePlan, isLast: boolean, share = 1): StageWork {
  const { stage, task, problems, agent } = plan;
  const tokenizer = agent?.prompting(plan.source.tokenizer) ?? plan.source.tokenizer;
  const source = { ...plan.source, tokenizer };
  const sample = spacedItems(problems, SAMPLED);
  const lengths = sample.map((one) => lengthsOf(stage, one, task, source, { ...problems, longestPrompt: 0 })!);
  const promptTokens = mean(lengths.map(({ prompt }) => prompt));
  const generates = stage.type === 'rl' || (trainsScorer(stage) && samplesReplies(stage));
  const room = Math.min(problems.longestCompletion, source.config.contextLength - promptTokens);
  const step = {
    prompts: problemsPerStep(stage),
    completionsPerPrompt:
      stage.type === 'rl'
        ? stage.rollout.group
        : trainsScorer(stage)
          ? repliesPerRow(stage)
          : stage.type === 'dpo'
            ? 2
            : 1,
    promptTokens,
    completionTokens: generates ? share * room : mean(lengths.map(({ reply }) => reply)),
  };
  const budget = tokenBudgetOf(stage) ?? Infinity;
  const steps = Math.min(stage.train.steps, Math.ceil(budget / (completionsOf(step) * step.completionTokens)));
  const stored = stage.type === 'rl' ? sample : [];
  const texts = (trainsScorer(stage) ? [] : sample).map(({ prompt }) => tokenizer.renderPrompt(prompt));
  const ids = texts.map((text) => tokenizer.encodeStart(text));
  const parting = ids[0]?.findIndex((id, at) => ids.some((other) => other[at] !== id)) ?? 0;
  const benches = (isLast ? plan.benches : []).map((bench) => demandOf(bench, source));
  return {
    steps,
    step,
    generates,
    sharedTokens: Math.max(0, parting),
    benches: benches.map((bench) => ({ ...bench, completionTokens: share * bench.completionTokens })),
    evaluations: 1 + Math.ceil(steps / (stage.eval.every || steps)),
    problemBytes: Buffer.byteLength(JSON.stringify(stored)) / sample.length,
    tokenBytes: ids.length > 0 ? Buffer.byteLength(texts.join('')) / sum(ids.map(({ length }) => length)) : 4,
  };
}
