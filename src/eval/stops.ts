// The strings that end a completion in an evaluation: the user's, and a built-in bench's own.
import { benchBehind, PUBLIC_BENCHES } from '../data/catalog.js';
import type { Stage } from '../recipe/schema.js';
import type { Evaluation } from '../store/evaluations.js';

/** Where lm-eval and Qwen2.5-Math stop, and how a base model begins a numbered question or a dialogue of its own. */
const NEXT_QUESTION = [
  ...['\nQuestion', '\nProblem'].flatMap((word) => [`${word}:`, `${word} 2`, `${word} #2`]),
  ...['\nQ:', '\nHuman:', '\nUser:', '<|im_end|>'],
];

/**
 * For a model with no chat template: a chat model may restate its question. HumanEval's usual `\ndef` would cut the
 * whole function that rlr asks for, and an instruction of IFEval may call for any text.
 */
export function ownStopsOf(name: string): string[] | undefined {
  const bench = benchBehind(name.replace(/:(validation|test)$/, ''));
  if (!bench || bench === PUBLIC_BENCHES.ifeval) return undefined;
  if (bench === PUBLIC_BENCHES.humaneval) return [...NEXT_QUESTION, '\nComplete this function'];
  if (bench === PUBLIC_BENCHES.mbpp) return [...NEXT_QUESTION, '\nWrite a function', '\nWrite a python function'];
  return NEXT_QUESTION;
}

/** A policy that was stopped by a string in training has not learnt to stop without it. */
export const stopsOf = (stage: Stage): string[] | undefined =>
  stage.eval.stop ?? (stage.type === 'rl' && stage.rollout.stop?.length ? stage.rollout.stop : undefined);

/** Version 0.2.0 let every model run on. */
export const lacksOwnStops = ({ settings, summary }: Pick<Evaluation, 'settings' | 'summary'>): boolean =>
  !summary.bench_stop && settings.stop?.length !== 0 && ownStopsOf(summary.bench) !== undefined;

export const describeStops = (stops?: readonly string[]): string =>
  stops?.length ? `, stopping at ${stops.map((stop) => JSON.stringify(stop)).join(' ')}` : '';
