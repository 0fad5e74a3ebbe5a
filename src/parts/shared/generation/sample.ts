// The one way that parts ask a model for completions.
import { completionText } from '../../../model/completion-text.js';
import type { GenerateOptions, ModelHandle } from '../../../model/types.js';
import { UserError } from '../../../util/errors.js';
import type { RolloutSettings } from '../../common.js';
import type { Generate, Prefix, Rollout, Slot, StepContext } from '../../seams.js';
import { roleOf } from './slots.js';

export type SampleSettings = Pick<
  RolloutSettings,
  'temperature' | 'top_k' | 'top_p' | 'min_p' | 'max_tokens' | 'stop' | 'ignore_stop'
>;

/** From the whole distribution, until the model stops. */
export const PLAIN_SAMPLING = { top_k: 0, top_p: 1, min_p: 0, ignore_stop: false };

/** Tokens that no loss may touch. */
export function givenPrefix(tokens: readonly number[]): Prefix {
  const zeros = tokens.map(() => 0);
  return { tokens, logProbs: zeros, entropies: zeros, written: new Uint8Array(tokens.length) };
}

export function firstTokens({ tokens, logProbs, entropies, written }: Prefix, count: number): Prefix {
  return {
    tokens: tokens.slice(0, count),
    logProbs: logProbs.slice(0, count),
    entropies: entropies.slice(0, count),
    written: written?.slice(0, count),
  };
}

const NO_PREFIX: Prefix = { tokens: [], logProbs: [], entropies: [] };

type Circumstances = Pick<StepContext, 'step' | 'signal'> &
  Partial<Pick<StepContext, 'agent' | 'model'>> &
  Pick<GenerateOptions, 'traced'>;

/** The agent makes each context itself, from the slot's problem. */
async function playEpisodes(
  policy: ModelHandle,
  slots: readonly Slot[],
  { temperature, top_k: topK, top_p: topP, min_p: minP, max_tokens: limit, stop: stops }: SampleSettings,
  { agent, model, step, signal, traced }: Circumstances,
): Promise<Rollout[]> {
  if (slots.some(({ prefix }) => prefix?.tokens.length))
    throw new UserError('a part continues from the middle of a completion, which cannot be done in an environment.');
  const rollouts = new Array<Rollout>(slots.length);
  const openings = slots.map(({ problem, seed, maxTokens = limit }) => ({ problem, seed, maxTokens }));
  await agent!.play(policy, openings, {
    ...{ temperature, topK, topP, minP, stops, signal, traced, training: true, model: model! },
    onEnd(index, played) {
      const { problem, group, sample, parent, role = roleOf('try') } = slots[index]!;
      if (!played)
        throw new UserError(
          `with the environment's first observation, problem ${problem.id} fills the model's context.`,
        );
      rollouts[index] = { ...played, ...role, group, sample, parent, sampledAt: step };
    },
  });
  return rollouts;
}

export async function sampleRollouts(
  model: ModelHandle,
  slots: readonly Slot[],
  settings: SampleSettings,
  circumstances: Circumstances,
): Promise<Rollout[]> {
  if (slots.length === 0) return [];
  if (circumstances.agent) return playEpisodes(model, slots, settings, circumstances);
  const { step, signal, traced } = circumstances;
  const { temperature, top_k: topK, top_p: topP, min_p: minP, stop: stops, ignore_stop: ignoreStop } = settings;
  const generations = await model.generate(
    slots.map(({ context, seed, prefix = NO_PREFIX, maxTokens = settings.max_tokens }) => ({
      context: prefix.tokens.length > 0 ? [...context, ...prefix.tokens] : context,
      maxTokens: Math.max(1, Math.min(maxTokens, model.contextLength - context.length) - prefix.tokens.length),
      seed,
      begun: prefix.tokens.length,
    })),
    { temperature, topK, topP, minP, stops, ignoreStop, signal, traced },
  );
  return slots.map(({ problem, context, group, sample, parent, role = roleOf('try'), prefix = NO_PREFIX }, index) => {
    const { finish, surplus, trace, ...fresh } = generations[index]!;
    const tokens = [...prefix.tokens, ...fresh.tokens];
    return {
      ...{ problem, context, group, sample, parent, tokens, finish, sampledAt: step, ...role },
      ...(trace && { trace }),
      logProbs: [...prefix.logProbs, ...fresh.logProbs],
      entropies: [...prefix.entropies, ...fresh.entropies],
      written: prefix.written && Uint8Array.from(tokens, (_, at) => prefix.written![at] ?? 1),
      text: completionText(model.tokenizer, context, { tokens, finish, surplus }),
    };
  });
}

/** By the policy, with the step's own settings. */
export const generate: Generate = async (slots, context) =>
  sampleRollouts(await context.model('policy'), slots, context.rollout, { ...context, traced: true });
