// What `samples` takes and gives.
import type { Problem } from '../data/types.js';
import type { DetailedScore } from '../parts/scores.js';
import type { Origin } from '../parts/seams.js';
import type { StoreOptions } from '../store/store.js';
import type { SampleTurn } from './conversation.js';
import type { SampleStep, Span } from './credit.js';

export interface SamplesOptions extends StoreOptions {
  /** A run or one of its models, such as `run@best`; or a hub id or folder that was evaluated. By default, the latest run. */
  run?: string;
  /** A condition, such as `format > 0 and math == 0`. */
  where?: string;
  step?: number;
  /** The most to return; every match is counted. */
  limit?: number;
  /** By default, the last. */
  stage?: string;
  /** Search the latest evaluation on this bench, or the one at `step`, and not the rollouts. */
  bench?: string;
  /** Search the latest trial, and not the run's own evaluation. */
  trial?: boolean;
}

export interface Sample {
  step: number;
  /** The prompt's index in its step, or in the bench. */
  group: number;
  sample: number;
  /** Of a training rollout. In a run of 0.2.0, only `trained` is known. */
  origin?: Origin | null;
  trained?: boolean;
  measured?: boolean | null;
  problem_id: string;
  /** Null where the bench's problems are no longer those that were evaluated. */
  prompt: Problem['prompt'] | null;
  answer: string | null;
  text: string;
  tokens: number;
  finish: string;
  correct: boolean | null;
  /** Null when missing, and for an evaluated sample that no reward scored. */
  reward: number | null;
  advantage: number | null;
  /** Each reward before weighting. An evaluated sample whose answer was checked has `strict` and `lenient`. */
  rewards: Record<string, Omit<DetailedScore, 'perToken'>>;
  /** Of an evaluated sample: the fields or instructions that it got wrong. */
  failed_checks?: string[];
  /** The completion by advantage. Null for an evaluated sample, and where the run's tokenizer is gone. */
  spans: Span[] | null;
  /** Where some reward scored steps. */
  steps: SampleStep[];
  /** Of an episode. `text` is then what the policy wrote in them all. */
  turns?: SampleTurn[];
}

export interface SamplesResult {
  run: string;
  bench: string | null;
  searched: number;
  matched: number;
  /** The first `limit` matches, by step, group and sample. */
  samples: Sample[];
}
