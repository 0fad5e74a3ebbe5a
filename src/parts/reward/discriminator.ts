import type { Problem } from '../../data/types.js';
import { completionIds } from '../../model/conversation.js';
import type { Continuation, ModelHandle, Objective } from '../../model/types.js';
import { range } from '../../util/collections.js';
import { logisticLoss, sigmoid } from '../../util/logistic.js';
import { sum } from '../../util/numbers.js';
import { Random } from '../../util/random.js';
import { definePart, Options, Share, Whole } from '../define.js';
import type { Rollout } from '../seams.js';
import { writtenCount } from '../shared/batch/response-mask.js';
import { isReference } from '../shared/generation/reference.js';
import { lrScaleOption, taughtRollouts, updateLearner } from '../shared/learners/learner.js';
import { requireReferences } from '../shared/preflight.js';
import { inTraining } from '../shared/rewards/training.js';

const READOUT = { temperature: 1, valuesOnly: true };
const OPPOSITES: Record<string, string> = { '+': '-', '-': '+', '*': '/', '/': '*' };

/** Changes one digit, or one operator between numbers. Undefined for a text with neither. */
export function corrupted(text: string, random: Random): string | undefined {
  const places = [...text.matchAll(/\d|(?<=\d ?)[-+*/](?= ?\d)/g)];
  if (places.length === 0) return undefined;
  const { 0: old, index } = random.pick(places);
  const fresh = OPPOSITES[old] ?? String((Number(old) + random.integer(1, 9)) % 10);
  return text.slice(0, index) + fresh + text.slice(index + 1);
}

/** A model's output for a token comes from the place before it. Shifted by one, it comes after reading the token. */
function shifted({ context, tokens }: Continuation, { tokenizer }: ModelHandle): Continuation {
  return { context: [...context, tokens[0]!], tokens: [...tokens.slice(1), tokenizer.endId] };
}

type Judged = Continuation & Pick<Rollout, 'written'>;

/**
 * Each sequence's mean loss over the tokens that it was not given. The first `experts` of them weigh half in all, and the
 * others half.
 */
export function discriminatorLoss(judged: readonly Judged[], experts: number, smoothing: number): Objective {
  const lengths = judged.map(writtenCount);
  return ({ sequence, token }, { values }, gradients) =>
    sum(
      Array.from(sequence, (own, at) => {
        if (judged[own]!.written?.[token[at]!] === 0) return 0;
        const [label, peers] = own < experts ? [1 - smoothing / 2, experts] : [smoothing / 2, lengths.length - experts];
        const weight = 0.5 / peers / lengths[own]!;
        gradients.values![at]! += weight * (sigmoid(values![at]!) - label);
        return weight * logisticLoss(values![at]!, label);
      }),
    );
}

export default definePart({
  seam: 'reward',
  type: 'discriminator',
  summary:
    'Scores each token by the log-odds that the completion so far is a reference solution. The scorer is a copy of the ' +
    'policy with a scalar head. After each step it learns to tell the reference solutions from the rollouts, and ' +
    'from corrupted copies of themselves. Logs `<name>/loss`.',
  formula: "d[t] = log D - log(1 - D) after token t; the score is the last token's",
  source: 'Learning Reasoning Reward Models from Expert Demonstration via Inverse Reinforcement Learning (2025)',
  options: Options({
    corruptions: Whole(2, 'Copies of each reference solution, with one digit or operator changed.', 64),
    smoothing: Share(0.1, 'Moves labels this far toward 0.5.'),
    lr_scale: lrScaleOption(2),
  }),
  onHeldOut: false,
  create({ corruptions, smoothing, lr_scale: lrScale }, part) {
    const { name, seed } = part;
    return {
      range: [-Infinity, Infinity],
      learners: { [name]: { optimised: true, values: 1 } },
      preflight: (setting) => requireReferences(setting, `the reward "${name}"`),

      async score(completions, context) {
        const { rollouts } = inTraining(name, completions, context);
        const model = await context.model(name);
        const sequences = rollouts.map((rollout) => shifted(rollout, model));
        const outputs = await model.score(sequences, { ...READOUT, signal: context.signal });
        return outputs.map(({ values }) => ({ value: values!.at(-1)!, tokenScores: [...values!] }));
      },

      async learn(lesson, context) {
        const model = await context.model(name);
        const { tokenizer, contextLength } = model;
        const rollouts = taughtRollouts(lesson, name, context.step).filter(({ problem }) => problem.completion);
        if (rollouts.length === 0) return;
        const prompts = [...new Map(rollouts.map((rollout) => [rollout.group, rollout])).values()];
        const written = (ids: readonly number[], { prompt }: Problem, text: string): Continuation => {
          const room = Math.min(context.maxTokens ?? Infinity, contextLength - ids.length);
          return { context: ids, tokens: completionIds(tokenizer, prompt, text).slice(0, room) };
        };
        const spoilt = ({ completion }: Problem, group: number): string[] =>
          range(corruptions).flatMap(
            (copy) => corrupted(completion!, new Random(seed, 'corruption', context.step, group, copy)) ?? [],
          );
        const judged = [
          ...prompts.map(({ context: ids, problem }) => written(ids, problem, problem.completion!)),
          ...prompts.flatMap(({ context: ids, problem, group }) =>
            spoilt(problem, group).map((text) => written(ids, problem, text)),
          ),
          // A reference solution that joined its group is no rollout of the policy's.
          ...rollouts.filter((rollout) => !isReference(rollout)),
        ];
        const sequences = judged.map((sequence) => shifted(sequence, model));
        const optimizer = { ...lesson.optimizer, lr: lrScale * lesson.optimizer.lr };
        const objective = discriminatorLoss(judged, prompts.length, smoothing);
        const { loss } = await updateLearner(part, context, sequences, objective, { ...READOUT, optimizer });
        context.log(`${name}/loss`, loss);
      },
    };
  },
});
