// Reasoning that leads to the gold answer: the data's own, or the best that a model writes when it is told that answer.
import type { Static, TObject } from '@sinclair/typebox';
import { taskOf } from '../../../data/mix.js';
import { placeholdersOf } from '../../../data/template.js';
import type { ModelHandle } from '../../../model/types.js';
import { UserError } from '../../../util/errors.js';
import { sum } from '../../../util/numbers.js';
import { Choice, Count, Type } from '../../options.js';
import type { Setting } from '../../part.js';
import { rewritePrompt } from '../generation/rewrite-prompt.js';
import { sampleRollouts } from '../generation/sample.js';
import { slotsOf } from '../generation/slots.js';
import { requirePlaceholders, requireReferences } from '../preflight.js';
import type { Continuing } from '../steps/continuations.js';
import { reasoningEnd } from '../steps/reasoning.js';
import { AnswerForcer, goldOf, scoreAnswers } from './forced-answer.js';
import type { Sampled } from './training.js';

const TEMPLATE = '{prompt}\n\nThe right answer is {answer}. Work it out step by step, as if you had not been told.';

export const goldChainOptions = {
  chain: Choice(['sampled', 'reference'], {
    default: 'sampled',
    description:
      'The gold chain: of those that the policy writes when told the answer, the one after which that answer is ' +
      "likeliest; or the reasoning of the row's reference solution.",
  }),
  candidates: Count(4, 'Chains sampled for each prompt.', 1024),
  template: Type.Optional(
    Type.String({
      description:
        'Asks for them, from {prompt} and {answer}. By default an English request, or on the lab, whose model reads ' +
        'none, the prompt alone.',
    }),
  ),
};

type Chaining = Static<TObject<typeof goldChainOptions>> & { cue?: string };

export function checkGoldChains({ chain, template }: Chaining, setting: Setting, part: string): void {
  if (chain === 'reference') requireReferences(setting, part);
  const names = placeholdersOf(template ?? TEMPLATE);
  const unknown = names.find((name) => name !== 'prompt' && name !== 'answer');
  if (unknown) throw new UserError(`the template of ${part} has {${unknown}}, but knows only {prompt} and {answer}.`);
  requirePlaceholders(template, ['prompt'], `the template of ${part}`);
}

/** For the problem of each rollout, a chain's ids without its final answer. Undefined where none is well formed. */
export async function goldChains(
  model: ModelHandle,
  rollouts: readonly Sampled[],
  { chain, candidates, template, cue }: Chaining,
  { task, settings, seed, signal }: Pick<Continuing, 'task' | 'settings' | 'seed' | 'signal'>,
): Promise<(readonly number[] | undefined)[]> {
  const { tokenizer } = model;
  if (chain === 'reference') {
    return rollouts.map(({ problem }) => {
      const text = problem.completion ?? '';
      const tokens = tokenizer.encodeFollowing(text);
      const end = reasoningEnd({ problem, text, tokens, finish: 'length' }, task, tokenizer, cue).tokens;
      return end > 0 ? tokens.slice(0, Math.min(end, settings.max_tokens)) : undefined;
    });
  }

  const slots = rollouts.flatMap(({ problem, group }, index) => {
    const request = template ?? (taskOf(task, problem).solutionTemplate ? '{prompt}' : TEMPLATE);
    const context = tokenizer.encodePrompt(rewritePrompt(problem.prompt, request, 'answer', goldOf(problem)!));
    const count = context.length < model.contextLength ? candidates : 0;
    return slotsOf({ problem, context, group: index }, count, seed, group);
  });
  const forcer = new AnswerForcer(model, task, { cue });
  const written = (await sampleRollouts(model, slots, settings, { step: 0, signal })).flatMap((completion) => {
    const { tokens: end, characters } = reasoningEnd(completion, task, tokenizer, cue);
    if (completion.finish !== 'stop' || end === 0 || characters === completion.text.length) return [];
    // It is judged under the prompt that does not give the answer away.
    const rollout = {
      ...completion,
      context: rollouts[completion.group]!.context,
      tokens: completion.tokens.slice(0, end),
    };
    return { rollout, answers: [forcer.after(rollout, end)] };
  });
  const logProbs = await scoreAnswers(model, written, { temperature: settings.temperature, signal });
  const ranked = written
    .flatMap(({ rollout }, at) => (logProbs[at]![0] ? { rollout, likelihood: sum(logProbs[at]![0]) } : []))
    .sort((a, b) => b.likelihood - a.likelihood);
  return rollouts.map((_, index) => ranked.find(({ rollout }) => rollout.group === index)?.rollout.tokens);
}
