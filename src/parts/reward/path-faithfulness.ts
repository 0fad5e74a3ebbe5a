import type { Continuation } from '../../model/types.js';
import { sigmoid } from '../../util/logistic.js';
import { greatest, mean, sum } from '../../util/numbers.js';
import { deriveSeed } from '../../util/random.js';
import { Count, definePart, Options, Type } from '../define.js';
import type { DetailedScore } from '../scores.js';
import { byGroup } from '../shared/generation/slots.js';
import { requireRollouts } from '../shared/preflight.js';
import { AnswerForcer, continuationOf, cueOption, goldOf, requireGold } from '../shared/rewards/forced-answer.js';
import { checkGoldChains, goldChainOptions, goldChains } from '../shared/rewards/gold-chains.js';
import { missing, missingGold } from '../shared/rewards/scoring.js';
import { inTraining } from '../shared/rewards/training.js';
import type { Sampled } from '../shared/rewards/training.js';
import { chunkEnds, endsAt, reasoningEnd, stepSignal } from '../shared/steps/reasoning.js';

/** For each chunk of a rollout but the last, each suffix of the chain: after the chunk, and after `filler` in its place. */
function comparisons(
  { context, tokens }: Sampled,
  ends: readonly number[],
  suffixes: readonly (readonly number[])[],
  filler: number,
  contextLength: number,
): { shown: Continuation; masked: Continuation }[][] {
  return ends.slice(0, -1).map((end, chunk) => {
    const shown = [...context, ...tokens.slice(0, end)];
    const masked = [...shown].fill(filler, context.length + (ends[chunk - 1] ?? 0));
    return suffixes.map((suffix) => {
      const fitting = suffix.slice(0, contextLength - shown.length);
      return { shown: { context: shown, tokens: fitting }, masked: { context: masked, tokens: fitting } };
    });
  });
}

function weightedByPlace(values: readonly number[]): number {
  const weights = values.map((_, at) => sigmoid(at + 1));
  return sum(values.map((value, at) => value * weights[at]!)) / sum(weights);
}

export default definePart({
  seam: 'reward',
  type: 'path-faithfulness',
  summary:
    'How much each chunk of the reasoning helps the policy to go on with a gold chain of reasoning, and the last to ' +
    'give the gold answer. 0 where there is no such chain. Only in training. Logs the share of the groups that ' +
    'have one as `<name>/chained`.',
  formula:
    'r_i = max over suffixes of log p(suffix | chunks to i) - log p(suffix | the same with chunk i masked); ' +
    'r_last = log p(gold | reasoning); each is a mean over tokens, and the score is their mean weighted by sigmoid(i)',
  source: 'P2S: Probabilistic Process Supervision for General-Domain Reasoning Question Answering (2026)',
  options: Options({
    chunks: Count(4, 'Equal parts of the reasoning and of the chain. The cost grows with its square.', 64),
    ...goldChainOptions,
    filler: Type.String({ pattern: '\\S', default: '_', description: 'Its first token, repeated, masks a chunk.' }),
    cue: cueOption,
  }),
  onHeldOut: false,
  create: ({ chunks, filler, ...chaining }, { name, seed }) => ({
    range: [-Infinity, Infinity],
    singleTurn: true,
    deferred: true,
    preflight(setting) {
      const part = `the reward "${name}"`;
      requireRollouts(setting, part);
      requireGold(setting, part);
      checkGoldChains(chaining, setting, part);
    },

    async score(completions, context) {
      const { rollouts, task, settings } = inTraining(name, completions, context);
      const { cue } = chaining;
      const policy = await context.model('policy');
      const { tokenizer, contextLength } = policy;
      const golden = rollouts.filter(({ problem }) => goldOf(problem));
      const groups = byGroup(golden);
      const chains = await goldChains(
        policy,
        groups.map(([first]) => first!),
        chaining,
        {
          ...{ task, settings, signal: context.signal },
          seed: deriveSeed(seed, name, context.step),
        },
      );
      context.log?.(`${name}/chained`, chains.filter((chain) => chain).length / groups.length);

      const scores = new Map<Sampled, DetailedScore>();
      const forcer = new AnswerForcer(policy, task, { cue });
      for (const [index, group] of groups.entries()) {
        const chain = chains[index];
        for (const rollout of group) scores.set(rollout, { value: 0, reason: 'no gold chain is well formed' });
        if (!chain) continue;
        const suffixes = [0, ...chunkEnds(chain.length, chunks).slice(0, -1)].map((start) => chain.slice(start));
        const asked = group.map((rollout) => {
          const length = reasoningEnd(rollout, task, tokenizer, cue).tokens;
          const [ends, forced] = [chunkEnds(length, chunks), forcer.after(rollout, length)];
          const pairs = comparisons(rollout, ends, suffixes, tokenizer.encodeFollowing(filler)[0]!, contextLength);
          return { rollout, ends, pairs, answer: forced && continuationOf(rollout, forced) };
        });
        const sequences = asked.flatMap(({ pairs, answer }) =>
          answer ? [...pairs.flat().flatMap(({ shown, masked }) => [shown, masked]), answer] : [],
        );
        const outputs = await policy.score(sequences, { temperature: settings.temperature, signal: context.signal });
        const read = new Map(sequences.map((sequence, at) => [sequence, mean([...outputs[at]!.logProbs])]));
        for (const { rollout, ends, pairs, answer } of asked) {
          if (!answer) {
            scores.set(rollout, missing('the gold answer overruns the context'));
            continue;
          }
          const gains = pairs.map((own) =>
            greatest(own.map(({ shown, masked }) => read.get(shown)! - read.get(masked)!)),
          );
          const values = [...gains, read.get(answer)!];
          const { steps } = stepSignal(rollout, endsAt(rollout, ends, tokenizer), [null, ...values]);
          scores.set(rollout, { value: weightedByPlace(values), steps });
        }
      }
      return rollouts.map((rollout) => scores.get(rollout) ?? missingGold('the row has no gold answer'));
    },
  }),
});
